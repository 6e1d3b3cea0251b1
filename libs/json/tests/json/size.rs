//! The estimate of a tree's size.

use doorward_json::tree_bytes;

#[test]
fn only_punctuation_outside_strings_counts() {
    assert_eq!(tree_bytes(br#""a,[{:\",\\""#), 0);
    assert_eq!(tree_bytes(br#"{"a\\":[],"b,":{}}"#), tree_bytes(br#"{"a":0,"b":0}"#));
    assert_eq!(tree_bytes(br#"[["unfinished,\"#), tree_bytes(b"[[0]]"));
    assert!(tree_bytes(b"[[0],[0]]") > 3 * 4 * size_of::<serde_json::Value>());
}
