//! Decides what goes on which page. A value is split only if no page could hold it, or if it is the bulk of an
//! object whose other members then fit on the first page, where a schema may require them.

use std::cmp::Reverse;

use doorward_json::{Child, children};

use super::Page;
use super::string::string_start;
use super::writer::{Writer, closer};

/// Each level that is split is read once more.
const MAX_DEPTH: usize = 24;
/// An object with more large members than this is a map, and is cut between them.
const MAX_BULKY: usize = 16;

pub fn pages(json: &str, room: usize) -> Option<Vec<Page>> {
    let mut writer = Writer::new(json, room);
    place(&mut writer, Child { key: "", value: json }, 0)?;
    Some(writer.finish())
}

fn place<'a>(writer: &mut Writer<'a>, child: Child<'a>, depth: usize) -> Option<()> {
    if child.size() > writer.free() {
        let fits_on_a_page = child.size() <= writer.free_on_new_page();
        if fits_on_a_page || writer.has_sibling_here() {
            writer.turn();
        }
        if !fits_on_a_page {
            return Split::new(child, writer.free() * 3 / 4, depth)?.write(writer, true);
        }
    }
    writer.write(child);
    Some(())
}

/// A value that is spread over pages.
struct Split<'a> {
    child: Child<'a>,
    opener: char,
    depth: usize,
    /// Present for an object whose every member can be shown, at least as empty, where the object begins.
    record: Option<Record<'a>>,
}

struct Record<'a> {
    small: Vec<Child<'a>>,
    bulky: Vec<Split<'a>>,
}

impl<'a> Split<'a> {
    /// Its [outline](Self::outline) takes about `allowance` bytes at most.
    fn new(child: Child<'a>, allowance: usize, depth: usize) -> Option<Self> {
        let opener = child.value.chars().next().filter(|it| "[{\"".contains(*it) && depth < MAX_DEPTH)?;
        let record = (opener == '{').then(|| Record::new(child.value, allowance, depth + 1)).flatten();
        Some(Self { child, opener, depth, record })
    }

    /// The value without its bulk.
    fn outline(&self) -> String {
        let members = self.record.iter().flat_map(|Record { small, bulky }| {
            let small = small.iter().map(|member| [member.key, member.value].concat());
            small.chain(bulky.iter().map(|member| [member.child.key, &member.outline()].concat()))
        });
        format!("{}{}{}", self.opener, members.collect::<Vec<_>>().join(","), closer(self.opener))
    }

    fn write(&self, writer: &mut Writer<'a>, with_outline: bool) -> Option<()> {
        let Child { key, value } = self.child;
        writer.open(key, self.opener)?;
        match &self.record {
            Some(record) => record.write(writer, with_outline, self.depth + 1)?,
            None if self.opener == '"' => write_string(writer, value.get(1..value.len() - 1)?)?,
            None => children(value).try_for_each(|child| place(writer, child, self.depth + 1))?,
        }
        writer.close();
        Some(())
    }
}

impl<'a> Record<'a> {
    fn new(object: &'a str, allowance: usize, depth: usize) -> Option<Self> {
        // A member takes at least five bytes, so an object with more than this many is a map.
        let members: Vec<_> = children(object).take(allowance / 5 + 1).collect();
        let can_wait = |value: &str| value.starts_with('[') || value.len() > allowance / 2;
        let mut largest: Vec<_> = (0..members.len()).filter(|at| can_wait(members[*at].value)).collect();
        largest.sort_by_key(|at| Reverse(members[*at].value.len()));

        let (mut size, mut bulky) = (object.len(), Vec::new());
        for at in largest.into_iter().take(MAX_BULKY) {
            if size > allowance {
                size -= members[at].value.len().saturating_sub(2);
                bulky.push(at);
            }
        }
        let share = allowance.checked_sub(size)? / bulky.len().max(1);
        bulky.sort_unstable();
        Some(Self {
            small: (0..members.len()).filter(|at| !bulky.contains(at)).map(|at| members[at]).collect(),
            bulky: bulky.iter().map(|at| Split::new(members[*at], share, depth)).collect::<Option<_>>()?,
        })
    }

    fn write(&self, writer: &mut Writer<'a>, with_outline: bool, depth: usize) -> Option<()> {
        let mut outlined_on = None;
        if with_outline {
            self.small.iter().try_for_each(|member| place(writer, *member, depth))?;
            for member in self.bulky.iter().skip(1) {
                let outline = Child { key: member.child.key, value: &member.outline() };
                if outline.size() > writer.free() {
                    writer.turn();
                }
                (outline.size() <= writer.free()).then(|| writer.write(outline))?;
                outlined_on = Some(writer.page_number());
            }
        }
        for (at, member) in self.bulky.iter().enumerate() {
            // A page cannot have a key twice.
            if at > 0 && outlined_on == Some(writer.page_number()) {
                writer.turn();
            }
            writer.announce(self.bulky[at + 1..].iter().map(|later| later.child.key));
            member.write(writer, with_outline && at == 0)?;
        }
        Some(())
    }
}

fn write_string(writer: &mut Writer<'_>, mut contents: &str) -> Option<()> {
    loop {
        let start = string_start(contents, writer.free());
        if start.is_empty() && !contents.is_empty() && writer.free() >= writer.free_on_new_page() {
            return None;
        }
        writer.write(Child { key: "", value: start });
        contents = &contents[start.len()..];
        if contents.is_empty() {
            return Some(());
        }
        writer.turn();
    }
}
