//! What a kind of source may know of the call that it serves.

use doorward_catalog::Tool;

use crate::input::CallInput;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub input: &'a CallInput,
    pub tool: &'a Tool,
}
