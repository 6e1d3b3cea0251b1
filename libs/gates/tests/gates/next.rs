use std::io::ErrorKind;

use doorward_gates::{App, Finding, Script, coverage};
use serde_json::{Value, json};

use super::{Project, faults};

const GET: &str = "export function GET() {}";

fn scan(project: &Project, files: &[(&str, &str)], settings: Value) -> Vec<Finding> {
    let read = |path: &str| {
        let file = files.iter().find(|(name, _)| *name == path);
        file.map(|(_, text)| text.as_bytes().to_vec()).ok_or(ErrorKind::NotFound.into())
    };
    let mut app = App::default();
    for (path, _) in files.iter().filter(|(path, _)| path.starts_with("app/")) {
        app.add_script(&Script { path, in_app: path.strip_prefix("app/") }, &read);
    }
    coverage(&project.catalog(), &serde_json::from_value(settings).unwrap(), Some(&app))
}

/// Every route and action, since with no tools each is reported.
fn seen(files: &[(&str, &str)]) -> Vec<String> {
    let found = faults(&scan(&Project::new(json!({})), files, json!({})));
    found.iter().map(|fault| fault.trim_start_matches("uncovered ").into()).collect()
}

#[test]
fn folders_become_paths_as_next_makes_them() {
    let files = [
        "app/route.ts",
        "app/(shop)/api/(v1)/items/[id]/route.js",
        "app/@modal/photos/route.tsx",
        "app/.well-known/x/[[...rest]]/route.ts",
        "app/%5Fopen/route.ts",
        "app/_private/x/route.ts",
        "app/x/route.test.ts",
        "app/x/helpers.ts",
    ];
    let expected =
        ["GET /", "GET /api/items/[id]", "GET /photos", "GET /.well-known/x/[[...rest]]", "GET /%5Fopen"];
    assert_eq!(seen(&files.map(|path| (path, GET))), expected);
}

#[test]
fn handlers_are_found_in_every_form_of_export() {
    for source in [
        "export async function GET(request: Request) {}\nexport function POST() {}",
        "export const GET = wrap(async () => {}), POST: Handler = <Handler>GET, dynamic = 'force-static'",
        "export const { GET, POST } = handlers",
        "export const { handlers: { get: GET, POST = PUT }, PUT: other, ...rest } = auth()",
        "export let [GET, POST] = pair",
        "const handler = 1, DELETE = 2; export { handler as GET, handler as 'POST', DELETE as remove }",
        "export { GET, default as POST } from '@/lib/handlers'",
        "export * from '../../lib/all.js'",
        "\u{feff}export function GET(a: A): B;\r\nexport function GET() {}\r\nexport /* why */ const POST = GET satisfies H",
    ] {
        let decoys = "\n// export function PUT() {}\nconst s = `export function PATCH() {}`\nexport type HEAD = 1\n\
                      export type { OPTIONS } from './t'\nexport { type PUT } from './t'\nexport type * from 'types'\n\
                      export * as PATCH from 'other'\nfunction HEAD() {}";
        let files = [
            ("app/x/route.ts", &*format!("{source}{decoys}")),
            ("lib/all.ts", "export * from './more'; export * from './all'; export const GET = 1"),
            ("lib/more/index.js", "export const POST = 1"),
        ];
        assert_eq!(seen(&files), ["GET /x", "POST /x"], "{source}");
    }
}

#[test]
fn server_actions_are_found_in_files_and_inside_functions() {
    let file = "// note\n'use strict'\n\"use server\";\nexport async function save() { 'use server' }\n\
                export const drop = guarded(async () => {})\nasync function local() {}\ninterface Shape {}\n\
                export { local as renamed, Shape }\nexport type State = 1\nexport default async function () {}";
    let names = ["default", "drop", "renamed", "save"].map(|name| format!("app/_lib/actions.ts#{name}"));
    assert_eq!(seen(&[("app/_lib/actions.ts", file)]), names);

    let page = r#"export default function Page() {
        async function publish() { "use server" }
        const remove = async () => { /* why */ 'use server'; }
        function late() { run(); "use server" }
        const text = "use server", rows = db.$queryRaw<Row[]>`select 1`
        return <a href="/?a=1&b=2">Q&A, R & D
            <form action={async () => { "use server" }} /><form action={async function () { "use server" }} />
        </a>
    }"#;
    let names =
        ["Page.action", "Page.action-2", "publish", "remove"].map(|name| format!("app/page.tsx#{name}"));
    assert_eq!(seen(&[("app/page.tsx", page)]), names);
    assert_eq!(seen(&[("app/a.ts", "import a from 'a'\n'use server'\nexport const b = 1")]), [""; 0]);
}

#[test]
fn a_file_that_cannot_be_understood_fails_with_its_line() {
    for (path, source, line) in [
        ("app/route.ts", "export function GET() {}\nexport function POST( {", Some(2)),
        ("app/actions.ts", "'use server'\n\nexport const = 1", Some(3)),
        ("app/route.ts", "export * from '@/lib/handlers'", Some(1)),
        ("app/route.js", "module.exports = { GET() {} }", None),
    ] {
        let findings = scan(&Project::users(), &[(path, source)], json!({}));
        assert_eq!(faults(&findings), ["unreadable"], "{source}");
        assert_eq!((findings[0].file.as_deref(), findings[0].line), (Some(path), line), "{source}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let source = format!("export const GET = {}1{}", "(".repeat(20_000), ")".repeat(20_000));
    assert_eq!(seen(&[("app/route.ts", &source)]), ["GET /"]);
}

#[test]
fn each_action_is_mapped_or_excluded_but_not_both_and_no_entry_is_stale() {
    let files = [
        ("app/ping/route.ts", GET),
        ("app/users/[user]/route.ts", "export const GET = 1, PUT = 2"),
        ("app/a.ts", "'use server'; export async function save() {}"),
    ];
    let found = |mapped: Value, excluded: Value| {
        faults(&scan(&Project::users(), &files, json!({ "actions": mapped, "exclude_actions": excluded })))
    };
    let save = |value| json!({ "app/a.ts#save": value });
    assert_eq!(found(save("update_user"), json!({})), [""; 0]);
    assert_eq!(found(json!({}), save("only for browsers")), [""; 0]);
    assert_eq!(found(json!({}), json!({})), ["uncovered app/a.ts#save"]);
    assert_eq!(found(save("update_user"), save("only for browsers")), ["conflict app/a.ts#save"]);
    assert_eq!(found(json!({}), save("")), ["no-reason app/a.ts#save"]);
    assert_eq!(found(save("update_users"), json!({})), ["stale app/a.ts#save"]);
    assert_eq!(found(save("ping"), json!({ "app/a.ts#gone": "why" })), ["stale app/a.ts#gone"]);
    assert_eq!(found(json!({ "app/b.ts#save": "ping" }), save("why")), ["stale app/b.ts#save"]);
}
