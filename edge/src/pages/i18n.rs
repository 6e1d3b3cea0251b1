//! Language packs: those shipped, and the operator's.

use std::{collections::BTreeMap, fmt, fs, path::Path};

use fluent_bundle::{FluentArgs, FluentResource, concurrent::FluentBundle};
use fluent_langneg::{NegotiationStrategy, negotiate_languages};
use fluent_syntax::ast::Entry;
use unic_langid::LanguageIdentifier;

use super::BrandingSettings;

/// The first has every line, and stands in for any that another pack lacks.
const SHIPPED: [(&str, &str); 2] = [
    ("en", concat!(include_str!("../../locales/en.ftl"), include_str!("../../locales/admin/en.ftl"))),
    (
        "pt-BR",
        concat!(include_str!("../../locales/pt-BR.ftl"), include_str!("../../locales/admin/pt-BR.ftl")),
    ),
];

/// Longer than any browser's list of languages.
const MAX_ACCEPT_LANGUAGE_BYTES: usize = 512;

/// Operators write these lines for scopes and guides of their own.
const OPEN_PREFIXES: [&str; 2] = ["scope-", "guide-"];

pub struct LanguagePacks {
    bundles: BTreeMap<LanguageIdentifier, FluentBundle<FluentResource>>,
    usual: LanguageIdentifier,
}

impl fmt::Debug for LanguagePacks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.bundles.keys()).finish()
    }
}

impl LanguagePacks {
    pub fn load(settings: &BrandingSettings, dir: &Path) -> Result<Self, String> {
        let usual = language(&settings.language).map_err(|error| format!("branding.language: {error}"))?;
        let mut packs = Self { bundles: BTreeMap::new(), usual };
        for (tag, source) in SHIPPED {
            packs.add(tag, source)?;
        }
        for (tag, file) in &settings.packs {
            let file = dir.join(file);
            fs::read_to_string(&file)
                .map_err(|cause| format!("cannot read {}: {cause}", file.display()))
                .and_then(|source| packs.add(tag, source.trim_start_matches('\u{feff}')))
                .map_err(|error| format!("branding.packs.{tag}: {error}"))?;
        }
        for (tag, lines) in &settings.words {
            for (id, text) in lines {
                let source = format!("{id} = {}", text.trim().replace('\n', "\n "));
                packs.add(tag, &source).map_err(|error| format!("branding.words.{tag}.{id}: {error}"))?;
            }
        }
        if !packs.bundles.contains_key(&packs.usual) {
            return Err(format!(
                "branding.language: there is no pack for {}; add one to branding.packs",
                packs.usual
            ));
        }
        Ok(packs)
    }

    fn add(&mut self, tag: &str, source: &str) -> Result<(), String> {
        let bundle = self.bundles.entry(language(tag)?).or_insert_with_key(|language| {
            let mut bundle = FluentBundle::new_concurrent(vec![language.clone()]);
            // Templates isolate others' text with <bdi>; invisible marks would end up in what people copy.
            bundle.set_use_isolating(false);
            bundle.add_resource_overriding(
                FluentResource::try_new(SHIPPED[0].1.to_owned()).unwrap_or_else(|it| it.0),
            );
            bundle
        });
        let resource = FluentResource::try_new(source.to_owned()).map_err(|(_, errors)| {
            let first = errors.iter().take(1).map(|error| {
                let line = source.bytes().take(error.pos.start).filter(|byte| *byte == b'\n').count() + 1;
                format!("line {line}: {error}")
            });
            first.collect::<String>()
        })?;
        let is_open = |id: &str| OPEN_PREFIXES.iter().any(|prefix| id.starts_with(prefix));
        if let Some(id) = ids(&resource).find(|id| !bundle.has_message(id) && !is_open(id)) {
            return Err(format!("no page has a line called `{id}`"));
        }
        bundle.add_resource_overriding(resource);
        Ok(())
    }

    /// The best pack for an `Accept-Language` header.
    pub fn choose(&self, accepted: &str) -> LanguageIdentifier {
        let wanted = accept_language::parse_with_quality(
            accepted.get(..MAX_ACCEPT_LANGUAGE_BYTES).unwrap_or(accepted),
        );
        let wanted =
            wanted.iter().filter(|(_, quality)| *quality > 0.0).filter_map(|(tag, _)| tag.parse().ok());
        let wanted: Vec<LanguageIdentifier> = wanted.collect();
        let available: Vec<_> = self.bundles.keys().collect();
        let best = negotiate_languages(&wanted, &available, None, NegotiationStrategy::Filtering);
        best.first().map_or(&self.usual, |language| **language).clone()
    }

    pub fn message(
        &self,
        language: &LanguageIdentifier,
        id: &str,
        values: &FluentArgs<'_>,
    ) -> Option<String> {
        // A line for one of the operator's scopes may exist only in the usual language.
        [language, &self.usual].into_iter().find_map(|language| {
            let bundle = self.bundles.get(language)?;
            let pattern = bundle.get_message(id)?.value()?;
            // A value that a line names but does not get shows as `{$name}`, which says enough.
            Some(bundle.format_pattern(pattern, Some(values), &mut Vec::new()).into_owned())
        })
    }
}

fn language(tag: &str) -> Result<LanguageIdentifier, String> {
    tag.parse().map_err(|_| format!("expected a language such as \"en\" or \"pt-BR\", found {tag:?}"))
}

fn ids(resource: &FluentResource) -> impl Iterator<Item = &str> {
    resource.entries().filter_map(|entry| match entry {
        Entry::Message(message) => Some(message.id.name),
        _ => None,
    })
}
