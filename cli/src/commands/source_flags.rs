//! The flags that describe one API without a configuration file.

use doorward_support::Secret;
use doorward_tools::SourceTable;
use url::Url;

use crate::{command_line, config::Config};

/// What a source that comes from flags is called.
pub const SOURCE: &str = "api";

#[derive(clap::Args)]
pub struct SourceFlags {
    /// The API's OpenAPI document
    #[arg(long, value_name = "FILE|URL")]
    pub openapi: Option<String>,
    /// Where the API is [default: where the document says]
    #[arg(long, value_name = "URL", requires = "openapi", value_parser = crate::config::parse_url)]
    pub base_url: Option<Url>,
    /// Sent to the API, and to fetch the document: 'Name: env:VAR', 'Name: file:PATH' or 'Name: value'
    #[arg(long = "header", value_name = "HEADER", requires = "openapi")]
    headers: Vec<String>,
}

impl SourceFlags {
    /// Parsed here and not by clap, whose errors quote the value.
    pub fn headers(&self) -> anyhow::Result<Vec<(String, Secret)>> {
        let parse = |header: &String| {
            let Some((name, value)) = header.split_once(':') else {
                return Err(misuse("--header needs the form 'Name: env:VAR' or 'Name: value'"));
            };
            let value = value.trim();
            let secret = match value.split_once(':') {
                Some(("env", variable)) => Secret::Env(variable.to_owned()),
                Some(("file", path)) => Secret::File(std::path::absolute(path)?),
                Some((start, _)) if start.ends_with(" env") => {
                    return Err(misuse(
                        "--header takes its whole value from the variable: put the scheme in there",
                    ));
                }
                _ => {
                    _ = command_line::mask(header);
                    value.into()
                }
            };
            Ok((name.trim().to_owned(), secret))
        };
        self.headers.iter().map(parse).collect()
    }

    /// `config`, with the API that the flags name, if they name one.
    pub fn apply(&self, mut config: Config) -> anyhow::Result<Config> {
        if let Some(source) = self.source()? {
            anyhow::ensure!(
                config.sources.is_empty(),
                "the configuration already has sources: leave out --openapi, or add this API there"
            );
            config.give_sources([(SOURCE.to_owned(), source)].into());
        }
        Ok(config)
    }

    /// The source, with paths made absolute: flags are relative to the working directory, not to any file.
    fn source(&self) -> anyhow::Result<Option<SourceTable>> {
        let Some(openapi) = &self.openapi else { return Ok(None) };
        let openapi = if is_url(openapi) {
            openapi.clone()
        } else {
            std::path::absolute(openapi)?.display().to_string()
        };
        let headers = self.headers()?.into_iter();
        Ok(Some(SourceTable {
            openapi: Some(openapi),
            base_url: self.base_url.clone(),
            document_headers: headers.clone().collect(),
            headers: headers.collect(),
            ..Default::default()
        }))
    }
}

pub fn is_url(document: &str) -> bool {
    matches!(doorward_catalog::Location::new(document, "".as_ref()), doorward_catalog::Location::Url(_))
}

pub fn misuse(message: &str) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).into()
}
