//! When a certificate is valid (RFC 5280, section 4.1).

use tower::BoxError;
use yasna::{ASN1Result, BERReader, BERReaderSeq, tags::TAG_UTCTIME};

/// From when and until when, for the first certificate of a PEM chain.
pub fn of(chain: &str) -> Result<(i64, i64), BoxError> {
    let to_be_signed = |fields: &mut BERReaderSeq| {
        for _ in ["version", "serial number", "signature algorithm", "issuer"] {
            fields.next().read_der()?;
        }
        let validity =
            fields.next().read_sequence(|times| Ok((micros(times.next())?, micros(times.next())?)))?;
        skip_rest(fields).map(|()| validity)
    };
    let certificate = |parts: &mut BERReaderSeq| {
        let validity = parts.next().read_sequence(to_be_signed)?;
        skip_rest(parts).map(|()| validity)
    };
    let validity =
        yasna::parse_der(pem::parse(chain)?.contents(), |reader| reader.read_sequence(certificate));
    Ok(validity.map_err(|cause| format!("the certificate cannot be read: {cause}"))?)
}

fn micros(time: BERReader) -> ASN1Result<i64> {
    let time = match time.lookahead_tag()? {
        TAG_UTCTIME => *time.read_utctime()?.datetime(),
        _ => *time.read_generalized_time()?.datetime(),
    };
    Ok(time.unix_timestamp() * 1_000_000)
}

fn skip_rest(fields: &mut BERReaderSeq) -> ASN1Result<()> {
    while fields.read_optional(|field| field.read_der())?.is_some() {}
    Ok(())
}
