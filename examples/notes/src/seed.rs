//! What a new workspace holds.

use crate::path::Path;
use crate::workspace::Kind::{self, Document, Folder};
use crate::workspace::Workspace;

const CONTENT: [(Kind, &str, &str); 9] = [
    (Folder, "/Engineering", "How the service is built and run."),
    (Folder, "/Engineering/Runbooks", "Steps to follow when something is wrong."),
    (Folder, "/Product", "Plans, and the reasons for them."),
    (Folder, "/Inbox", "Notes that have not been filed yet."),
    (Document, "/Engineering/Runbooks/Incident response.md", include_str!("../seed/incident-response.md")),
    (Document, "/Engineering/Release checklist.md", include_str!("../seed/release-checklist.md")),
    (Document, "/Product/Roadmap.md", include_str!("../seed/roadmap.md")),
    (Document, "/Inbox/Restoring a backup.md", include_str!("../seed/restoring-a-backup.md")),
    (Document, "/Welcome.md", include_str!("../seed/welcome.md")),
];

pub fn workspace() -> Workspace {
    let mut workspace = Workspace::new();
    for (kind, path, text) in CONTENT {
        Path::parse(path)
            .and_then(|path| workspace.create(kind, path, text.to_owned()))
            .expect("the seed lists each folder before its contents");
    }
    workspace
}
