//! Colours that can be read, whatever the brand's is (WCAG 2, success criterion 1.4.3).

pub type Rgb = [u8; 3];

pub const BLACK: Rgb = [0; 3];
pub const WHITE: Rgb = [255; 3];
/// Above 4.5, so that text also passes on the tinted backgrounds of badges and tabs.
const LEAST_RATIO: f64 = 6.5;

pub fn ratio(one: Rgb, other: Rgb) -> f64 {
    let (one, other) = (luminance(one) + 0.05, luminance(other) + 0.05);
    one.max(other) / one.min(other)
}

/// `color` mixed with `percent` of `toward`, or with as much more as text on `background` needs.
pub fn readable(color: Rgb, toward: Rgb, percent: u16, background: Rgb) -> Rgb {
    let mix = |percent: u16| {
        std::array::from_fn(|n| {
            ((u16::from(color[n]) * (100 - percent) + u16::from(toward[n]) * percent) / 100) as u8
        })
    };
    (percent..100).map(mix).find(|mixed| ratio(*mixed, background) >= LEAST_RATIO).unwrap_or(toward)
}

fn luminance(color: Rgb) -> f64 {
    let [r, g, b] = color.map(|channel| match f64::from(channel) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    });
    0.2126 * r + 0.7152 * g + 0.0722 * b
}
