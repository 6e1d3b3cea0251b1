//! All that a script can ask of the world, and all that it learns of it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io::{self, Write},
    rc::Rc,
};

use chacha20::{
    ChaCha12Rng,
    rand_core::{Rng as _, SeedableRng as _},
};
use rquickjs::{Ctx, Exception, Function, Promise, Value};

use crate::protocol::{self, MAX_MESSAGE_BYTES, Message, Start};

/// The clock moves on this much each time it is read, so that a loop which watches it ends.
const TICK_MILLIS: f64 = 0.01;

pub type Output = Rc<RefCell<dyn Write>>;

pub struct Host<'js> {
    output: Output,
    /// Fit for secrets, since `crypto.randomUUID` draws on it.
    random: RefCell<ChaCha12Rng>,
    now: Cell<f64>,
    last_id: Cell<u32>,
    /// By id, what resolves each that is under way.
    calls: RefCell<HashMap<u32, Function<'js>>>,
    timers: RefCell<HashMap<u32, Function<'js>>>,
    /// The engine's own globals, while a library that changes them waits to be loaded.
    pub originals: RefCell<HashMap<&'static str, Value<'js>>>,
    /// By name, the exports of each that has been loaded.
    pub modules: RefCell<HashMap<&'static str, Value<'js>>>,
    /// `None` once the parent has been sent more than it keeps.
    log_room: Cell<Option<usize>>,
}

impl<'js> Host<'js> {
    pub fn new(start: &Start, output: Output) -> Self {
        Self {
            output,
            random: ChaCha12Rng::from_seed(start.seed).into(),
            now: Cell::new(start.now as f64),
            last_id: Cell::new(0),
            calls: RefCell::default(),
            timers: RefCell::default(),
            originals: RefCell::default(),
            modules: RefCell::default(),
            log_room: Cell::new(Some(start.max_log_bytes)),
        }
    }

    pub fn send(&self, message: &Message, body: &str) -> io::Result<()> {
        protocol::write(&mut *self.output.borrow_mut(), message, body.as_bytes())
    }

    pub fn flush(&self) -> io::Result<()> {
        self.output.borrow_mut().flush()
    }

    pub fn random(&self) -> f64 {
        (self.random.borrow_mut().next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn now(&self) -> f64 {
        self.now.replace(self.now.get() + TICK_MILLIS)
    }

    /// It leaves at once, since the script may be killed before its turn ends.
    pub fn log(&self, entry: &str) {
        let Some(room) = self.log_room.get() else { return };
        let entry = &entry[..entry.ceil_char_boundary(room + 1)];
        self.log_room.set(room.checked_sub(entry.len() + 1));
        _ = self.send(&Message::Log, entry).and_then(|()| self.flush());
    }

    pub fn is_log_full(&self) -> bool {
        self.log_room.get().is_none()
    }

    /// The promise gives the reply.
    pub fn call(
        &self,
        ctx: &Ctx<'js>,
        mut tool: String,
        arguments: &str,
        wants_parameters: bool,
    ) -> rquickjs::Result<Promise<'js>> {
        if arguments.len() > MAX_MESSAGE_BYTES {
            let message = format!("the arguments are over {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(Exception::throw_range(ctx, &message));
        }
        // No tool has a longer name.
        tool.truncate(tool.floor_char_boundary(128));
        let (id, (promise, resolve, _)) = (self.next_id(), ctx.promise()?);
        self.send(&Message::Call { id, tool, wants_parameters }, arguments)?;
        self.calls.borrow_mut().insert(id, resolve);
        Ok(promise)
    }

    /// Returns the timer's id.
    pub fn set_timer(&self, callback: Function<'js>, millis: f64) -> rquickjs::Result<u32> {
        let id = self.next_id();
        self.send(&Message::Sleep { id, millis: millis.ceil() as u32 }, "")?;
        self.timers.borrow_mut().insert(id, callback);
        Ok(id)
    }

    pub fn clear_timer(&self, id: u32) {
        self.timers.borrow_mut().remove(&id);
    }

    fn next_id(&self) -> u32 {
        self.last_id.update(|id| id.wrapping_add(1));
        self.last_id.get()
    }

    /// `reply` is asked for only if `id` is a call's.
    pub fn settle(
        &self,
        id: u32,
        now: i64,
        reply: impl FnOnce() -> rquickjs::Result<Value<'js>>,
    ) -> rquickjs::Result<()> {
        self.now.set(self.now.get().max(now as f64));
        let (call, timer) = (self.calls.borrow_mut().remove(&id), self.timers.borrow_mut().remove(&id));
        match call {
            Some(resolve) => resolve.call((reply()?,)),
            None => timer.map_or(Ok(()), |callback| callback.call(())),
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.borrow().is_empty()
    }

    pub fn has_timers(&self) -> bool {
        !self.timers.borrow().is_empty()
    }

    /// The engine's functions hold this, and its collector cannot see in here, so it could not free itself.
    pub fn release_values(&self) {
        drop((self.calls.take(), self.timers.take(), self.originals.take(), self.modules.take()));
    }
}
