//! The reader, the writer, the check of syntax and the estimate of size.

mod size;
mod syntax;
mod text;
