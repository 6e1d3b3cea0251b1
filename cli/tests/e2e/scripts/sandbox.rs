//! What a script can use up, and what its worker can reach.

use std::fs;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{ON, failure, run, value};
use crate::harness::{Client, Process, Site, Stack, eventually};

fn workers(server: &Process) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{}/task", server.id())).unwrap();
    let children =
        threads.filter_map(|thread| fs::read_to_string(thread.unwrap().path().join("children")).ok());
    String::from_iter(children).split_whitespace().map(|id| id.parse().unwrap()).collect()
}

#[tokio::test]
async fn a_script_that_passes_a_limit_ends_alone_with_a_clear_error() {
    let limits = "[script_limits]\ncpu_time = '500ms'\nmax_memory_bytes = 20_000_000\nmax_calls = 5";
    let stack = Stack::start(Site::new(), &format!("{ON}{limits}")).await;
    for (code, expected) in [
        (
            "console.log('before'); for (;;) {}",
            "CPU time. Look for an endless loop or a slow regular expression.\nIt changed nothing.\nLog:\nbefore",
        ),
        ("/(a+)+$/.test('a'.repeat(60) + '!')", "CPU time"),
        ("const all = []; for (;;) all.push(new Uint8Array(1e6))", "out of memory"),
        ("const deeper = () => 1 + deeper(); return deeper()", "call stack"),
        ("for (;;) tools.put_thing({ id: 'a' })", "limit of 5 calls"),
        ("await sleep(1e9)", "sleep past its time limit"),
        ("return 'x'.repeat(9 << 20)", "memory|over 8 MiB"),
    ] {
        let said = failure(&run(&stack.client, code).await);
        assert!(expected.split('|').any(|words| said.contains(words)), "{code}: {said}");
        assert_eq!(value(&run(&stack.client, "return 1").await), 1);
    }
    assert!(stack.api.received().is_empty());
}

#[tokio::test]
async fn a_worker_is_confined_serves_one_caller_and_may_die() {
    let stack = Stack::start(Site::new().env("A_SECRET", "hush"), ON).await;
    for _ in 0..2 {
        value(&run(&stack.client, "return 1").await);
    }
    let [worker] = workers(&stack.server)[..] else { panic!("the worker was not used again") };
    let status = fs::read_to_string(format!("/proc/{worker}/status")).unwrap();
    assert!(
        ["Seccomp:\t2", "NoNewPrivs:\t1", "CapEff:\t0000000000000000"]
            .iter()
            .all(|line| status.contains(line)),
        "{status}"
    );
    assert_eq!(fs::read(format!("/proc/{worker}/environ")).unwrap(), b"");
    let open = fs::read_dir(format!("/proc/{worker}/fd"))
        .unwrap()
        .map(|it| fs::read_link(it.unwrap().path()).unwrap());
    assert_eq!(open.filter(|it| !it.to_str().unwrap().starts_with("pipe:") && it != "/dev/null").count(), 0);

    let other = Client::new(&stack.server.url, &stack.site.person("admin", "mcp:write").await);
    value(&run(&other, "return 1").await);
    assert_eq!(workers(&stack.server).len(), 2);

    let crash = async {
        eventually("the write is made", async || stack.api.received().pop()).await;
        kill(Pid::from_raw(worker), Signal::SIGKILL).unwrap();
    };
    let code = "await tools.put_thing({ id: 'a' }); for (;;) await sleep(20)";
    let said = failure(&tokio::join!(run(&stack.client, code), crash).0);
    assert!(said.contains("worker crashed") && said.contains("It made 1 change(s)"), "{said}");
    assert_eq!(value(&run(&stack.client, "return 1").await), 1);
    assert!(String::from_utf8(stack.site.run(&["doctor"]).await.stdout).unwrap().contains("ok    scripts"));
}
