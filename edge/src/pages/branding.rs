//! The operator's name, logo, colour and words.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    assets::Asset,
    contrast::{self, BLACK, Rgb, WHITE},
    files,
    guides::{self, Guide, GuideSettings},
    i18n::LanguagePacks,
};

const STYLESHEET: &str =
    concat!(include_str!("../../assets/style.css"), include_str!("../../assets/admin.css"));
const SCRIPT: &str = include_str!("../../assets/pages.js");
const LOGO: &str = include_str!("../../assets/logo.svg");
/// The backgrounds in the stylesheet on which links are hardest to read.
const LIGHT_PAGE: Rgb = [0xf5, 0xf6, 0xf9];
const DARK_SURFACE: Rgb = [0x18, 0x1b, 0x24];

/// The `[branding]` section of `doorward.toml`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BrandingSettings {
    /// The product's name on every page.
    pub name: String,
    /// A square SVG, PNG, JPEG or WebP file.
    pub logo: Option<PathBuf>,
    /// The colour of buttons and links, as `#rrggbb`.
    #[serde(alias = "colour")]
    pub color: Color,
    /// The language for browsers that ask for none that there is a pack for.
    pub language: String,
    /// Fluent files by language. One adds a language, or replaces lines of a shipped one.
    pub packs: BTreeMap<String, PathBuf>,
    /// Single lines to replace, by language and then by the line's id.
    pub words: BTreeMap<String, BTreeMap<String, String>>,
    /// Changes to the shipped guides, and guides of your own, by id.
    pub guides: BTreeMap<String, GuideSettings>,
    /// Files of up to 256 KiB to serve to anyone, by path: `/.well-known/NAME` or `/NAME.EXTENSION`.
    pub files: BTreeMap<String, PathBuf>,
}

impl Default for BrandingSettings {
    fn default() -> Self {
        Self {
            name: "Doorward".to_owned(),
            logo: None,
            color: Color([0x3b, 0x4f, 0xd8]),
            language: "en".to_owned(),
            packs: BTreeMap::new(),
            words: BTreeMap::new(),
            guides: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Color(Rgb);

impl TryFrom<String> for Color {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.strip_prefix('#').unwrap_or_default().chars().map(|digit| digit.to_digit(16));
        match digits.collect::<Option<Vec<_>>>().as_deref() {
            Some(&[r, g, b]) => Ok([r * 17, g * 17, b * 17]),
            Some(&[r, rr, g, gg, b, bb]) => Ok([r * 16 + rr, g * 16 + gg, b * 16 + bb]),
            _ => Err(format!("expected a colour such as \"#3b4fd8\", found {text:?}")),
        }
        .map(|channels| Self(channels.map(|channel| channel as u8)))
    }
}

impl From<Color> for String {
    fn from(color: Color) -> Self {
        color.css()
    }
}

impl Color {
    fn css(self) -> String {
        let [r, g, b] = self.0;
        format!("#{r:02x}{g:02x}{b:02x}")
    }

    /// Black or white, whichever contrasts more. That is never less than 4.5 to 1.
    fn ink(self) -> &'static str {
        if contrast::ratio(self.0, BLACK) > contrast::ratio(self.0, WHITE) { "#000" } else { "#fff" }
    }

    /// The custom properties that the stylesheet takes from it.
    fn properties(self) -> String {
        let on_light = Self(contrast::readable(self.0, BLACK, 40, LIGHT_PAGE)).css();
        let on_dark = Self(contrast::readable(self.0, WHITE, 55, DARK_SURFACE)).css();
        let (accent, ink) = (self.css(), self.ink());
        format!(
            "--accent: {accent}; --on-accent: {ink}; --link-on-light: {on_light}; --link-on-dark: {on_dark};"
        )
    }
}

/// [`BrandingSettings`] with their files read.
#[derive(Debug)]
pub struct Branding {
    pub(super) name: String,
    pub(super) stylesheet: Asset,
    pub(super) logo: Asset,
    pub(super) script: Asset,
    pub(super) packs: LanguagePacks,
    pub(super) guides: Vec<Guide>,
    pub(super) files: Vec<Asset>,
}

impl Branding {
    /// Files are relative to `dir`. The error names the key that is wrong.
    pub fn load(settings: &BrandingSettings, dir: &Path) -> Result<Self, String> {
        let (accent, ink) = (settings.color.css(), settings.color.ink());
        let stylesheet = format!("{STYLESHEET}\n:root {{ {} }}\n", settings.color.properties());
        let (media_type, logo) = match &settings.logo {
            Some(file) => read_logo(&dir.join(file)).map_err(|error| format!("branding.logo: {error}"))?,
            None => ("image/svg+xml", LOGO.replace("ACCENT", &accent).replace("INK", ink).into()),
        };
        let files = settings.files.iter().map(|(route, file)| {
            files::read(route, &dir.join(file)).map_err(|error| format!("branding.files.{route:?}: {error}"))
        });
        Ok(Self {
            name: settings.name.clone(),
            stylesheet: Asset::new("/assets/style.css", "text/css; charset=utf-8", stylesheet),
            logo: Asset::new("/assets/logo", media_type, logo),
            script: Asset::new("/assets/pages.js", "text/javascript; charset=utf-8", SCRIPT),
            packs: LanguagePacks::load(settings, dir)?,
            guides: guides::load(&settings.guides)?,
            files: files.collect::<Result<_, _>>()?,
        })
    }
}

fn read_logo(file: &Path) -> Result<(&'static str, Vec<u8>), String> {
    let media_type = files::media_type(file).filter(|media_type| media_type.starts_with("image/"));
    let media_type = media_type.ok_or("expected a file that ends in .svg, .png, .jpg or .webp")?;
    Ok((media_type, fs::read(file).map_err(|cause| format!("cannot read {}: {cause}", file.display()))?))
}
