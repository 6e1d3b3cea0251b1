//! `doorward user`.

use std::{
    io::{self, Read},
    time::Duration,
};

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Role,
    tokens::v1::{
        AddPersonRequest, InvitePersonRequest, ListPeopleRequest, Person, RemovePersonRequest,
        UpdatePersonRequest,
    },
};
use doorward_support::Secret;
use serde_json::{Value, json};

use super::{links::Destination, workspace::Choice};
use crate::{
    config::Config,
    output::{self, List},
};

/// Far above the longest password, so that the service is the one to refuse it.
const MAX_STDIN_BYTES: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a person, and print their id
    #[command(after_help = "A person is an editor of the workspace `default`, unless you say otherwise.")]
    Add {
        /// The address with which they sign in
        email: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Add a person, and print a one-time link with which they choose their password. Repeat it for a new link
    #[command(mut_arg("password_stdin", |flag| flag.hide(true).conflicts_with("email")))]
    Invite {
        /// The address with which they sign in
        email: String,
        #[command(flatten)]
        settings: Settings,
        /// How long the link works
        #[arg(long, value_name = "AFTER", default_value = "7d", value_parser = humantime::parse_duration)]
        expires: Duration,
        #[command(flatten)]
        destination: Destination,
    },
    /// Print a one-time link with which a person chooses a new password
    ///
    /// If an admin invited the account, using the link also removes its tokens, connections and linked accounts.
    Reset {
        #[command(flatten)]
        who: UserArg,
        /// How long the link works
        #[arg(long, value_name = "AFTER", default_value = "1d", value_parser = humantime::parse_duration)]
        expires: Duration,
        #[command(flatten)]
        destination: Destination,
    },
    /// List people
    List {
        #[command(flatten)]
        workspace: Choice,
        #[command(flatten)]
        list: List,
    },
    /// Change a person, or add them to another workspace
    #[command(group = clap::ArgGroup::new("changes").required(true).multiple(true)
        .args(["role", "workspace", "operator", "no_operator", "password_stdin", "email"]))]
    Set {
        #[command(flatten)]
        who: UserArg,
        #[command(flatten)]
        settings: Settings,
        /// Stop them from being an operator
        #[arg(long, conflicts_with = "operator")]
        no_operator: bool,
        /// Their new email
        #[arg(long)]
        email: Option<String>,
    },
    /// Suspend a person and all their tokens
    Disable(UserArg),
    /// Undo `disable`
    Enable(UserArg),
    /// Delete a person and their tokens; with --workspace, only take them out of that workspace
    Remove {
        #[command(flatten)]
        who: UserArg,
        #[command(flatten)]
        workspace: Choice,
    },
}

#[derive(clap::Args)]
pub struct UserArg {
    /// The person's email or id
    #[arg(value_name = "EMAIL", value_parser = NonEmptyStringValueParser::new())]
    user: String,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Their role in the workspace: viewer, editor or admin
    #[arg(long)]
    role: Option<Role>,
    #[command(flatten)]
    workspace: Choice,
    /// Let them administer the whole deployment
    #[arg(long)]
    operator: bool,
    /// Read their password from standard input. If an admin invited the account, this removes its tokens, connections and linked accounts
    #[arg(long)]
    password_stdin: bool,
}

impl Command {
    pub async fn run(self, config: &Config, tokens: Channel) -> anyhow::Result<()> {
        let mut directory = tokens.clone().directory();
        let update = match self {
            Self::Add { email, settings } => {
                let lacks_password = config.sign_in.uses_passwords() && !settings.password_stdin;
                let id = settings.add(tokens, email).await?;
                if lacks_password {
                    eprintln!(
                        "To sign in they need a password: `doorward user reset {id}` prints a link for that."
                    );
                }
                return output::print(id);
            }
            Self::Invite { email, settings, expires, destination } => {
                let links = destination.links(config, expires)?;
                let request = InvitePersonRequest {
                    email,
                    role: settings.role.unwrap_or_default().into(),
                    workspace: settings.workspace.into(),
                    operator: settings.operator,
                    lifetime: expires.try_into().ok(),
                };
                let invited = directory.invite_person(request).await?.into_inner();
                report("Invited", &invited.person.unwrap_or_default());
                if invited.code.is_empty() {
                    eprintln!("They get no link, since they can already sign in or are disabled.");
                    return Ok(());
                }
                if config.remote.is_some() {
                    eprintln!(
                        "Since a token invited them, they cannot decide approvals until an operator resets their password."
                    );
                }
                return links.print(links.url(&invited.code));
            }
            Self::Reset { who: UserArg { user }, expires, destination } => {
                let links = destination.links(config, expires)?;
                let url = links.create(tokens, user).await?;
                eprintln!(
                    "If an admin invited the account, using the link also removes its tokens, connections and linked accounts."
                );
                return links.print(url);
            }
            Self::List { workspace, list } => {
                let request = ListPeopleRequest { workspace: workspace.into(), ..Default::default() };
                let people = directory.list_people(request).await?.into_inner().people;
                let rows = people.iter().map(|person| row(person, list));
                return list.print(&["id", "email", "memberships", "operator", "disabled"], rows);
            }
            Self::Remove { who: UserArg { user }, workspace } => {
                let workspace = String::from(workspace);
                let from = if workspace.is_empty() { "every workspace" } else { &workspace };
                let done = format!("Removed {user} from {from}. Their tokens there no longer work.");
                directory.remove_person(RemovePersonRequest { user, workspace }).await?;
                eprintln!("{done}");
                return Ok(());
            }
            Self::Set { who: UserArg { user }, settings, no_operator, email } => UpdatePersonRequest {
                user,
                email,
                role: settings.role.unwrap_or_default().into(),
                operator: (settings.operator || no_operator).then_some(settings.operator),
                password: settings.password()?,
                workspace: settings.workspace.into(),
                ..Default::default()
            },
            Self::Disable(UserArg { user }) => {
                UpdatePersonRequest { user, disabled: Some(true), ..Default::default() }
            }
            Self::Enable(UserArg { user }) => {
                UpdatePersonRequest { user, disabled: Some(false), ..Default::default() }
            }
        };
        let person = directory.update_person(update).await?.into_inner().person.unwrap_or_default();
        report("Updated", &person);
        Ok(())
    }
}

impl Settings {
    /// The new person's id.
    async fn add(self, tokens: Channel, email: String) -> anyhow::Result<String> {
        let request = AddPersonRequest {
            email,
            role: self.role.unwrap_or_default().into(),
            operator: self.operator,
            password: self.password()?,
            workspace: self.workspace.into(),
        };
        let person = tokens.directory().add_person(request).await?.into_inner().person.unwrap_or_default();
        report("Added", &person);
        Ok(person.id)
    }

    fn password(&self) -> anyhow::Result<Option<String>> {
        if !self.password_stdin {
            return Ok(None);
        }
        let text =
            io::read_to_string(io::stdin().take(MAX_STDIN_BYTES)).context("cannot read the password")?;
        Ok(Some(Secret::trim(&text).to_owned()))
    }
}

fn roles(person: &Person) -> Vec<String> {
    person.memberships.iter().map(|member| format!("{} of {}", member.role(), member.workspace_id)).collect()
}

fn report(done: &str, person: &Person) {
    let mut facts = roles(person);
    facts.extend(facts.is_empty().then(|| "in no workspace".to_owned()));
    facts.extend(person.operator.then(|| "operator".to_owned()));
    facts.extend(person.disabled.then(|| "disabled".to_owned()));
    eprintln!("{done} {} ({}).", output::printable(&person.email), facts.join(", "));
}

fn row(person: &Person, list: List) -> Value {
    let memberships = person.memberships.iter();
    let memberships =
        memberships.map(|it| json!({ "workspace_id": it.workspace_id, "role": it.role().to_string() }));
    json!({
        "id": person.id,
        "email": person.email,
        "issuer": person.issuer,
        "memberships": if list.json { Value::from_iter(memberships) } else { roles(person).into() },
        "operator": person.operator,
        "disabled": person.disabled,
        "has_password": person.has_password,
        "created": output::time(person.create_time),
    })
}
