//! Tells from a field's name whether it holds something that a model should not see.

use super::words;
use doorward_catalog::text::is_among;

/// Each is compared with a name's last words, run together, so `apiKey`, `API_KEY` and `apikey` are one.
const SECRETS: &str = "password passwd pwd passphrase passcode secret token jwt apikey accesskey secretkey privatekey \
    signingkey encryptionkey masterkey sshkey authkey sessionkey credential connectionstring databaseurl dsn otp totp \
    recoverycode backupcode mnemonic seedphrase cvv cvc pincode cardpin sessioncookie";
const IDENTIFIERS: &str = "ssn socialsecurity socialinsurance nationalinsurance nationalid taxid taxpayerid \
    taxidentification tin itin passport driverslicense driverlicense driverslicence drivinglicence dateofbirth birthdate \
    birthday dob cardnumber creditcard iban accountnumber bankaccount routingnumber cpf aadhaar nino medicalrecord";
const CONTACTS: &str = "email emailaddress phone telephone mobilenumber homeaddress streetaddress";
/// Last words that leave a name's meaning as it was: `password_hash`, `tax_id_number`.
const ENDINGS: &str = "hash digest salt value string plaintext pem number no num";
/// First words of a name that says something about the value, and does not hold it: `has_password`.
const QUESTIONS: &str =
    "has is can should require requires use uses allow allows enable show hide include needs";
/// Words before `token` that make it a cursor, or a language model's unit of text.
const PLAIN_TOKENS: &str = "page next prev previous continuation continue pagination cursor sync resume idempotency \
    input output prompt completion cached total max min reasoning audio text image per first last start end of num";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Sensitivity {
    Secret,
    Identifier,
    Contact,
}

impl Sensitivity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Secret => "a secret",
            Self::Identifier => "a personal identifier",
            Self::Contact => "a person's contact details",
        }
    }
}

pub(crate) fn classify(name: &str) -> Option<Sensitivity> {
    let mut words = words(name);
    if words.len() > 1 && is_among(QUESTIONS, &words[0]) {
        return None;
    }
    loop {
        let is_plain_token = match words.as_slice() {
            [.., before, last] if last == "token" => is_among(PLAIN_TOKENS, before),
            // A plural is a count, unless it says what kind of token.
            [.., before, last] if last == "tokens" => !is_among("access refresh api auth", before),
            [only] => only == "tokens",
            _ => false,
        };
        let ends_with = |list| {
            (1..=words.len().min(3)).map(|count| words[words.len() - count..].concat()).any(|ending| {
                is_among(list, &ending) || ending.strip_suffix('s').is_some_and(|one| is_among(list, one))
            })
        };
        let kinds = [
            (SECRETS, Sensitivity::Secret),
            (IDENTIFIERS, Sensitivity::Identifier),
            (CONTACTS, Sensitivity::Contact),
        ];
        let kind = kinds.into_iter().find(|(list, _)| !is_plain_token && ends_with(list));
        if kind.is_some() || !is_among(ENDINGS, &words.pop()?) {
            return kind.map(|(_, kind)| kind);
        }
    }
}
