//! Shows a model the files that it can read, and gives a link in place of any other.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use doorward_catalog::Tool;
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{Blob, Block, ToolResult, content::Kind},
};
use doorward_protocol::FILES_PATH;
use futures_util::future::join_all;
use serde_json::json;
use uuid::Uuid;

use super::{
    eviction::MAX_RESULTS,
    image,
    note::Note,
    store::{ResultOrigin, Store},
};
use crate::answer;

/// The number of the one page in which a file is stored.
pub const FILE: i64 = -1;
/// Each file counts among the results that a person may have stored, so more would push out the first.
const MAX_LINKS: usize = MAX_RESULTS / 2;

const TOO_MANY: &str =
    "There are too many files to store, so the later ones have no link. Ask for fewer at a time.";
const LINKED: &str = "A file that cannot be shown here is given as a `url`. It works for 15 minutes, in this person's \
    browser or with their token.";
const NOT_STORED: &str = "A file that cannot be shown here could not be stored either, so it has no link.";

pub fn has_files(result: &ToolResult) -> bool {
    let is_file = |kind: &Kind| matches!(kind, Kind::Blob(_) | Kind::Block(Block { is_text: false, .. }));
    result.content.iter().filter_map(|it| it.kind.as_ref()).any(is_file)
}

/// Whose a stored file is: the person's in that workspace, with any client of theirs or with none.
pub fn owner(caller: &Caller) -> Caller {
    Caller { client_id: String::new(), resource: String::new(), ..caller.clone() }
}

impl Store {
    /// `public_url` is where the edge is reached.
    pub async fn present_files(
        &self,
        result: ToolResult,
        note: &mut Note,
        caller: &Caller,
        tool: &Tool,
        public_url: &str,
    ) -> ToolResult {
        let (mut kinds, mut files, owner) = (Vec::new(), Vec::new(), owner(caller));
        for kind in result.content.into_iter().filter_map(|it| it.kind) {
            kinds.push(readable(kind, tool).unwrap_or_else(|file| {
                files.push((kinds.len(), file));
                Kind::Text(String::new())
            }));
        }
        let link = async |(count, (place, file)): (usize, (usize, Blob))| {
            let (id, origin) = (Uuid::now_v7(), ResultOrigin { caller: &owner, tool, selected: None });
            let mut about = json!({ "media_type": file.media_type, "bytes": file.data.len() });
            let remark = if count >= MAX_LINKS {
                TOO_MANY
            } else if self.put(id, origin, vec![(FILE, answer::result(false, [Kind::Blob(file)]))]).await {
                about["url"] = format!("{public_url}{FILES_PATH}/{}", id.simple()).into();
                LINKED
            } else {
                NOT_STORED
            };
            (place, about, remark)
        };
        let mut remarks = BTreeSet::new();
        // Side by side, they share their commits.
        for (place, about, remark) in join_all(files.into_iter().enumerate().map(link)).await {
            kinds[place] = Kind::Text(about.to_string());
            remarks.insert(remark);
        }
        remarks.into_iter().for_each(|remark| note.remark(remark));
        answer::result(result.is_error, kinds)
    }
}

/// `Err` is a file that no model can read.
fn readable(kind: Kind, tool: &Tool) -> Result<Kind, Blob> {
    let (mut file, block) = match kind {
        Kind::Blob(file) => (file, None),
        Kind::Block(block) if !block.is_text => match file_in(&block) {
            Some((file, is_image)) => (file, is_image.then_some(block)),
            None => return Ok(Kind::Block(block)),
        },
        other => return Ok(other),
    };
    match image::media_type(&file.data) {
        Some(media_type) if image::is_small_enough(&file.data) => {
            return Ok(match block.filter(|_| media_type == file.media_type) {
                Some(as_it_came) => Kind::Block(as_it_came),
                None => Kind::Blob(Blob { media_type: media_type.to_owned(), ..file }),
            });
        }
        Some(media_type) => file.media_type = media_type.to_owned(),
        None if image::MEDIA_TYPES.contains(&file.media_type.as_str()) || file.media_type.is_empty() => {
            file.media_type = mime::APPLICATION_OCTET_STREAM.to_string();
        }
        None => {}
    }
    // Many servers give every download this type.
    let text = str::from_utf8(&file.data).ok().filter(|text| {
        file.media_type == mime::APPLICATION_OCTET_STREAM.as_ref()
            && !text.is_empty()
            && !text.starts_with("%PDF")
            && !text.contains(|it: char| it.is_control() && !it.is_whitespace())
    });
    match text.map(|text| tool.redactions().strip_text(text)) {
        Some(Some(text)) => Ok(Kind::Text(text.into_owned())),
        Some(None) => {
            Ok(Kind::Text("A file was withheld: private fields could not be removed from it.".to_owned()))
        }
        None => Err(file),
    }
}

/// The file in an MCP server's image or embedded resource, and whether it is the former.
fn file_in(block: &Block) -> Option<(Blob, bool)> {
    let block = doorward_json::parse(&block.json).ok()?;
    let is_image = block["type"] == "image";
    let (holder, key) = if is_image { (&block, "data") } else { (block.get("resource")?, "blob") };
    let encoded = holder[key].as_str()?;
    let data = BASE64_STANDARD.decode(encoded).unwrap_or_else(|_| encoded.into());
    let media_type = holder["mimeType"].as_str().and_then(|it| it.parse::<mime::Mime>().ok());
    let media_type = media_type.map(|it| it.essence_str().to_owned()).unwrap_or_default();
    Some((Blob { media_type, data: data.into(), uri: String::new() }, is_image))
}
