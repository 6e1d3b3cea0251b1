//! The reader, the escaper and the estimate of size.

mod size;
mod text;
