//! Looking into JSON without building a tree of it.

use std::borrow::Cow;

use doorward_json::RawJson;

/// A member that is left unparsed, if it is there.
pub type Raw<'a> = Option<RawJson<'a>>;

/// The member's text, if it is a string.
pub fn text(member: Raw<'_>) -> Option<Cow<'_, str>> {
    member?.as_text()
}

pub fn is_object(value: RawJson<'_>) -> bool {
    value.get().starts_with('{')
}

/// Puts each member of `object` in the slot of its name, unless it is `null` and that name is not among the `nullable`.
/// `None` if it is something else than an object, or has one of these names twice.
pub fn read_members<'a, const N: usize>(
    object: Raw<'a>,
    slots: [(&str, &mut Raw<'a>); N],
    nullable: &[&str],
) -> Option<()> {
    let (Some(object), mut are_seen) = (object, [false; N]) else { return Some(()) };
    for (name, value) in object.members()? {
        let name = name.as_text().unwrap_or_default();
        let Some(index) = slots.iter().position(|(wanted, _)| *wanted == name) else { continue };
        (!std::mem::replace(&mut are_seen[index], true)).then_some(())?;
        *slots[index].1 = Some(value).filter(|value| value.get() != "null" || nullable.contains(&&*name));
    }
    Some(())
}
