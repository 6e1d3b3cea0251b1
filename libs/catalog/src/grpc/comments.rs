//! The comments of a pool's files, where their descriptors have kept them.

use std::collections::HashMap;

use prost_reflect::{DescriptorPool, FileDescriptor};

/// By the index of the file, and the path of the definition in it.
pub(super) struct Comments(HashMap<(usize, Vec<i32>), String>);

impl Comments {
    pub fn of(pool: &DescriptorPool) -> Self {
        let mut comments = HashMap::new();
        for file in pool.files() {
            for place in file.file_descriptor_proto().source_code_info.iter().flat_map(|it| &it.location) {
                let lines =
                    [place.leading_comments(), place.trailing_comments()].into_iter().flat_map(str::lines);
                let lines = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end());
                // A comment that opens with `/**` keeps the second star.
                let text = Vec::from_iter(lines).join("\n");
                let text = text.strip_prefix("*\n").or(text.strip_prefix("* ")).unwrap_or(&text).trim();
                if !text.is_empty() {
                    comments.insert((file.index(), place.path.clone()), text.to_owned());
                }
            }
        }
        Self(comments)
    }

    pub fn on(&self, file: &FileDescriptor, path: &[i32]) -> Option<&str> {
        self.0.get(&(file.index(), path.to_vec())).map(String::as_str)
    }
}
