//! Phone numbers as people write them, turned into E.164. This is parsing: its time depends on the text.
//!
//! The numbering plans are libphonenumber's, from the crate `phonenumber`. That crate's own parser is not used,
//! since it takes the caller's trunk prefix off foreign numbers: in the US, it reads +49 1801 2444 as +49 801 2444.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use ovuf::Error::{NotAPhoneNumber, NotOnlyDigits};
use ovuf::set::{Rule, Rules};
use phonenumber::metadata::{DATABASE, Descriptor};
use phonenumber::{Metadata, Type};
use regex::{Regex, RegexBuilder};
use tacita_core::Secret;

use crate::error::{Error, Result};
use crate::purpose::Region;

const KINDS: [Type; 10] = [
    Type::FixedLine,
    Type::Mobile,
    Type::TollFree,
    Type::PremiumRate,
    Type::SharedCost,
    Type::PersonalNumber,
    Type::Voip,
    Type::Pager,
    Type::Uan,
    Type::Voicemail,
];

/// By calling code and region. Each is compiled when it is first needed.
static PLANS: LazyLock<HashMap<(u16, &str), LatePlan>> = LazyLock::new(|| {
    let regions = (1..1000).filter_map(|code: u16| DATABASE.by_code(&code)).flatten();
    regions.map(|region| ((region.country_code(), region.id()), OnceLock::new())).collect()
});

type LatePlan = OnceLock<Option<Plan>>;

/// How one region writes its numbers.
struct Plan {
    code: String,
    /// What a national number looks like: here, and in any region with this calling code.
    pattern: Regex,
    shared_pattern: Regex,
    /// Mobile numbers, free ones and so on, in any of those regions.
    kinds: Vec<&'static Descriptor>,
    /// What is dialled before a foreign number.
    exit: Option<Regex>,
    /// What is dialled before a national one, and what then stands in its place.
    trunk: Option<Regex>,
    replacement: Option<&'static str>,
}

/// `None` if the text has no digits.
pub(crate) fn to_e164(
    text: &[u8],
    region: Option<Region>,
) -> Result<Option<Secret<Vec<u8>>>, ovuf::Error> {
    let digits =
        Rules::new(&[Rule::Digits])?.try_query_item(text).map_err(|error| match error {
            NotOnlyDigits(reason) => NotAPhoneNumber(reason),
            error => error,
        })?;
    let Some(digits) = digits else { return Ok(None) };
    let digits = str::from_utf8(&digits).unwrap_or_default();
    let before = str::from_utf8(text).unwrap_or_default().split(char::is_numeric).next();
    let home = region.and_then(|region| Plan::of(DATABASE.by_id(region.as_str())?));

    // A plus sign in a name before the number is none of its own.
    let before = before.and_then(|text| text.rsplit(char::is_alphabetic).next());
    let (plan, number) = match (before.is_some_and(|text| text.contains(['+', '＋'])), home) {
        (true, _) => international(digits)?,
        (false, Some(home)) => match home.exit.as_ref().and_then(|exit| exit.find(digits)) {
            Some(exit) if !digits.split_at(exit.end()).1.starts_with('0') => {
                international(digits.split_at(exit.end()).1)?
            }
            _ => Some((home, home.national(home.without_code(digits))))
                .filter(|(_, number)| home.shared_pattern.is_match(number))
                .ok_or(NotAPhoneNumber("it has no plus sign, and is none of this region's"))?,
        },
        // Most of the world dials 00 before a calling code.
        (false, None) => (digits.strip_prefix("00").and_then(|digits| international(digits).ok()))
            .filter(|(plan, number)| plan.pattern.is_match(number))
            .ok_or(NotAPhoneNumber("it has no plus sign, and no region was given"))?,
    };
    if !plan.has_length(&number) {
        return Err(NotAPhoneNumber("no number of its country has so many digits"));
    }
    if plan.lacks_area(&number) {
        return Err(NotAPhoneNumber("it has no area code"));
    }
    Ok(Some(Secret::new(["+", &plan.code, &number].concat().into())))
}

fn international(digits: &str) -> Result<(&'static Plan, Secret<String>), ovuf::Error> {
    let split = |len| {
        let (code, rest) = digits.split_at_checked(len).filter(|_| !digits.starts_with('0'))?;
        let plan = Plan::of(DATABASE.by_code(&code.parse::<u16>().ok()?)?.first()?)?;
        Some((plan, plan.national(rest)))
    };
    (1..=3).find_map(split).ok_or(NotAPhoneNumber("it starts with no country's code"))
}

impl Plan {
    fn of(region: &'static Metadata) -> Option<&'static Self> {
        PLANS.get(&(region.country_code(), region.id()))?.get_or_init(|| Self::new(region)).as_ref()
    }

    #[expect(
        clippy::redundant_closure_for_method_calls,
        reason = "the crate does not export its type of pattern"
    )]
    fn new(region: &'static Metadata) -> Option<Self> {
        let compile = |pattern: &str, end| {
            RegexBuilder::new(&format!("^(?:{pattern}){end}"))
                .ignore_whitespace(true)
                .unicode(false)
                .build()
                .ok()
        };
        let general =
            |region: &'static Metadata| region.descriptors().general().national_number().as_str();
        let neighbours = DATABASE.by_code(&region.country_code())?;
        let kinds =
            neighbours.iter().flat_map(|region| KINDS.map(|kind| region.descriptors().get(kind)));
        let trunk = region.national_prefix_for_parsing().map(|pattern| pattern.as_str());
        Some(Self {
            code: region.country_code().to_string(),
            pattern: compile(general(region), "$")?,
            shared_pattern: compile(
                &neighbours.iter().copied().map(general).collect::<Vec<_>>().join("|"),
                "$",
            )?,
            kinds: kinds.flatten().collect(),
            exit: region.international_prefix().and_then(|pattern| compile(pattern.as_str(), "")),
            trunk: trunk.or(region.national_prefix()).and_then(|pattern| compile(pattern, "")),
            replacement: region.national_prefix_transform_rule(),
        })
    }

    /// A spreadsheet drops the plus sign from a number, and leaves the calling code.
    fn without_code<'a>(&self, digits: &'a str) -> &'a str {
        let is_better = |rest: &&str| {
            !self.pattern.is_match(digits) && self.pattern.is_match(&self.national(rest))
                || self.lengths().all(|len| digits.len() > len)
        };
        digits.strip_prefix(&*self.code).filter(is_better).unwrap_or(digits)
    }

    /// Takes off any trunk prefix, unless the number needs those digits.
    fn national(&self, digits: &str) -> Secret<String> {
        let mut shorter = Secret::new(String::with_capacity(digits.len() + 32));
        if let Some(prefix) = self.trunk.as_ref().and_then(|trunk| trunk.captures(digits)) {
            if let Some(replacement) =
                self.replacement.filter(|_| prefix.get(prefix.len() - 1).is_some())
            {
                prefix.expand(replacement, &mut shorter);
            }
            shorter.push_str(digits.split_at(prefix.get_match().end()).1);
        }
        let is_better = self.has_length(&shorter)
            && (self.pattern.is_match(&shorter) || !self.pattern.is_match(digits));
        if is_better { shorter } else { Secret::new(digits.into()) }
    }

    fn has_length(&self, number: &str) -> bool {
        self.lengths().any(|len| number.len() == len)
    }

    fn lengths(&self) -> impl Iterator<Item = usize> {
        self.kinds.iter().flat_map(|kind| kind.possible_length()).map(|&len| len.into())
    }

    /// Whether it is as long as a number that is dialled within an area, and no whole number is like it.
    fn lacks_area(&self, number: &str) -> bool {
        let mut local_lengths = self.kinds.iter().flat_map(|kind| kind.possible_local_length());
        local_lengths.any(|&len| number.len() == len.into())
            && !self.kinds.iter().any(|kind| kind.is_match(number))
    }
}

/// Takes the two letters of ISO 3166, in either case.
impl FromStr for Region {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_ascii_uppercase();
        let letters = text.as_bytes().try_into().ok().filter(|_| DATABASE.by_id(&*text).is_some());
        letters
            .map(Self)
            .ok_or_else(|| Error::setting("a region is a country's two letters, such as GB or US"))
    }
}

impl Region {
    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, region: &str) -> Option<String> {
        let number = to_e164(text.as_bytes(), region.parse().ok()).ok()?;
        Some(String::from_utf8(number.unwrap_or_default().to_vec()).unwrap())
    }

    #[test]
    fn each_way_to_write_a_number_gives_the_same_one() {
        for (region, texts) in [
            (
                "",
                &[
                    "+44 20 7946 0958",
                    "+44 (0)20 7946 0958",
                    "0044 20 7946 0958",
                    "(+44) 2079460958",
                ][..],
            ),
            (
                "gb",
                &[
                    "020 7946 0958",
                    "2079460958",
                    "442079460958",
                    "0044 (0)20-7946-0958",
                    "٠٢٠٧٩٤٦٠٩٥٨",
                ],
            ),
            (
                "US",
                &[
                    "011 44 20 7946 0958",
                    "tel:+44-20-7946-0958",
                    "\u{202a}＋44 020 7946 0958 (home)",
                ],
            ),
        ] {
            for text in texts {
                assert_eq!(read(text, region).as_deref(), Some("+442079460958"), "{text}");
            }
        }
        for (text, region, number) in [
            ("+49 1801 2444", "US", "+4918012444"),
            ("+39 06 6981 2346", "GB", "+390669812346"),
            ("8 800 123-45-67", "RU", "+78001234567"),
            ("011 15-2345-6789", "AR", "+5491123456789"),
            ("1 (202) 555-0123", "CA", "+12025550123"),
            ("Ann + Bob 202 555 0123", "US", "+12025550123"),
            ("unknown", "GB", ""),
        ] {
            assert_eq!(read(text, region).as_deref(), Some(number), "{text}");
        }
    }

    #[test]
    fn what_could_be_another_number_is_refused() {
        for (text, region) in [
            ("020 7946 0958", ""),
            ("442079460958", ""),
            ("020 7946 0958", "US"),
            ("7946 0958", "GB"),
            ("555-0123", "US"),
            ("345-6789", "US"),
            ("+1 555 0123", ""),
            ("3456-7890", "BR"),
            ("9374 4000", "AU"),
            ("442079460958", "IN"),
            ("020 7946 0958 / 0959", "GB"),
            ("020 7946 0958 x7", "GB"),
            ("4.42079E+11", "GB"),
            ("+999 20 7946 0958", "GB"),
            ("+0", ""),
        ] {
            assert_eq!(read(text, region), None, "{text}");
        }
        assert!(["UK", "001", "G", "é"].iter().all(|region| region.parse::<Region>().is_err()));
    }

    #[test]
    fn every_example_in_the_plans_is_read_from_home_and_from_abroad() {
        let mut count = 0;
        for region in DATABASE.iter() {
            for example in
                KINDS.iter().filter_map(|&kind| region.descriptors().get(kind)?.example())
            {
                let number = format!("+{}{example}", region.country_code());
                assert_eq!(read(&number, "US").as_ref(), Some(&number));
                if region.id().len() == 2 {
                    assert_eq!(read(example, region.id()), Some(number));
                }
                count += 1;
            }
        }
        assert!(count > 1000);
    }
}
