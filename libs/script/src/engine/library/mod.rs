//! The globals that a script gets. Compiling them would cost more than the engine does, so each file is loaded when
//! one of its names is first used.

use std::rc::Rc;

use doorward_catalog::{Fields, Paths};
use rquickjs::{
    Ctx, Exception, FromJs, Function, Object, Result, Value,
    context::EvalOptions,
    object::{Accessor, Property},
};

use super::{host::Host, surrogates, url};

/// The names that a file defines, and the file. It is a function that takes the [`natives`].
type Library = (&'static [&'static str], &'static str);

const LIBRARIES: [Library; 8] = [
    (&["tools"], include_str!("tools.js")),
    (&["paginate"], include_str!("paginate.js")),
    (&["JSON"], include_str!("json.js")),
    (&["console"], include_str!("console.js")),
    (&["Date", "performance", "sleep", "setTimeout", "clearTimeout"], include_str!("time.js")),
    (&["URL", "URLSearchParams"], include_str!("url.js")),
    (&["TextEncoder", "TextDecoder"], include_str!("text.js")),
    (&["crypto", "structuredClone"], include_str!("values.js")),
];

/// What several of those share. Each is a function that takes the [`natives`], and returns its exports.
const MODULES: [(&str, &str); 2] =
    [("page", include_str!("page.js")), ("next_page", include_str!("next_page.js"))];

/// An integer with fewer is exact as a number.
const MIN_UNSAFE_DIGITS: usize = 16;

pub fn install<'js>(ctx: &Ctx<'js>, host: &Rc<Host<'js>>, code: &str) -> Result<()> {
    let globals = ctx.globals();
    for library in LIBRARIES {
        for &name in library.0 {
            host.originals.borrow_mut().insert(name, globals.get(name)?);
            let (for_get, for_set) = (Rc::clone(host), Rc::clone(host));
            let get = move |ctx: Ctx<'js>| load(&ctx, &for_get, library)?.get::<_, Value<'js>>(name);
            let set = move |ctx: Ctx<'js>, value: Value<'js>| load(&ctx, &for_set, library)?.set(name, value);
            globals.prop(name, Accessor::new(get, set).configurable())?;
        }
    }
    // These are methods, whose first use cannot be seen as cheaply as a global's.
    if code.contains("localeCompare") || code.contains("toLocale") {
        evaluate::<Function>(ctx, "library", include_str!("locale.js"))?.call::<_, ()>(())?;
    }
    let host = Rc::clone(host);
    globals.get::<_, Object>("Math")?.set("random", Function::new(ctx.clone(), move || host.random())?)
}

/// Returns the globals.
fn load<'js>(ctx: &Ctx<'js>, host: &Rc<Host<'js>>, (names, file): Library) -> Result<Object<'js>> {
    let globals = ctx.globals();
    for &name in names {
        let original = host.originals.borrow_mut().remove(name);
        globals.prop(name, Property::from(original).writable().configurable())?;
    }
    evaluate::<Function>(ctx, "library", file)?.call::<_, ()>((natives(ctx, host)?,))?;
    Ok(globals)
}

fn require<'js>(ctx: &Ctx<'js>, host: &Rc<Host<'js>>, name: &str) -> Result<Value<'js>> {
    let (name, file) = MODULES.into_iter().find(|(it, _)| *it == name).ok_or(rquickjs::Error::Unknown)?;
    if let Some(exports) = host.modules.borrow().get(name) {
        return Ok(exports.clone());
    }
    let exports: Value = evaluate::<Function>(ctx, "library", file)?.call((natives(ctx, host)?,))?;
    host.modules.borrow_mut().insert(name, exports.clone());
    Ok(exports)
}

/// Applies the JSON of a `_fields` argument.
fn narrow(ctx: Ctx<'_>, json: String, fields: String) -> Result<String> {
    let fields = Fields::from_argument(serde_json::from_str(&fields).unwrap_or_default())
        .map_err(|error| Exception::throw_type(&ctx, &error.to_string()))?;
    let json = surrogates::replace_unpaired(json).into();
    let narrowed = fields.and_then(|fields| Paths::default().project(&json, &fields));
    Ok(String::from_utf8_lossy(&narrowed.map_or(json, |it| it.json)).into_owned())
}

fn natives<'js>(ctx: &Ctx<'js>, host: &Rc<Host<'js>>) -> Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;
    macro_rules! define {
        ($name:literal, $host:ident => $function:expr) => {{
            let $host = Rc::clone(host);
            define!($name, $function);
        }};
        ($name:literal, $function:expr) => {
            natives.set($name, Function::new(ctx.clone(), $function)?)?
        };
    }
    define!("call", it => move |ctx: Ctx<'js>, tool: String, arguments: String, wants_parameters: bool| {
        it.call(&ctx, tool, &surrogates::replace_unpaired(arguments), wants_parameters)
    });
    define!("setTimer", it => move |callback: Function<'js>, millis: f64| it.set_timer(callback, millis));
    define!("clearTimer", it => move |id: f64| it.clear_timer(id as u32));
    define!("now", it => move || it.now());
    define!("log", it => move |entry: String| it.log(&entry));
    define!("mayHoldBigInteger", |json: rquickjs::String<'js>| {
        json.to_string().map_or(true, |json| may_hold_big_integer(&json))
    });
    define!("require", it => move |ctx: Ctx<'js>, name: String| require(&ctx, &it, &name));
    define!("narrow", narrow);
    define!("parseUrl", url::parse);
    define!("changeUrl", url::with);
    define!("parseQuery", url::parse_query);
    define!("encodeQueryPart", url::encode_query_part);
    define!("encodeUtf8", String::into_bytes);
    define!("decodeUtf8", |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned());
    Ok(natives)
}

/// A long enough run of digits covers one of the places that this looks at. A fraction is none, nor are digits within
/// a word, such as a hash.
fn may_hold_big_integer(json: &str) -> bool {
    let json = json.as_bytes();
    (0..json.len()).step_by(MIN_UNSAFE_DIGITS).filter(|place| json[*place].is_ascii_digit()).any(|place| {
        let behind = json[..place].iter().rev().take(MIN_UNSAFE_DIGITS).take_while(|it| it.is_ascii_digit());
        let (before, run) = json.split_at(place - behind.count());
        before.last().is_none_or(|it| matches!(it, b':' | b',' | b'[' | b'-' | ..=b' '))
            && run.first_chunk::<MIN_UNSAFE_DIGITS>().is_some_and(|it| it.iter().all(u8::is_ascii_digit))
    })
}

/// In sloppy mode, since models assign to variables that they have not declared.
pub fn evaluate<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, file: &str, code: &str) -> Result<T> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(file.to_owned()));
    ctx.eval_with_options(code, options)
}

pub fn parse_json<'js>(ctx: &Ctx<'js>, json: String) -> Result<Value<'js>> {
    if !may_hold_big_integer(&json) {
        return ctx.json_parse(json);
    }
    ctx.globals().get::<_, Object>("JSON")?.get::<_, Function>("parse")?.call((json,))
}

pub fn to_json<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<String> {
    if value.is_object() || value.is_big_int() {
        // Loading it gives BigInts, errors, maps and sets their `toJSON`.
        ctx.globals().get::<_, Value>("JSON")?;
    }
    ctx.json_stringify(value)?.map_or_else(|| Ok("null".to_owned()), |json| json.to_string())
}
