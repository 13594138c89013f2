//! From a text to its items.

use alloc::vec::Vec;

use ovuf::set::Rules;
use tacita_core::Secret;

/// What a text is for. Under a hash rule, a publisher's texts are digests already, and a client's are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To be put in a set.
    List,
    /// To be taken out of a set.
    Remove,
    /// To be looked up.
    Ask,
    /// To be looked up, and hashed already.
    AskDigests,
}

/// The country in which phone numbers were written down, for those that have no calling code.
///
/// With the feature `phone`, it is parsed from two letters such as `GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region(pub(crate) [u8; 2]);

impl Purpose {
    /// The item for a text, unless the rules leave nothing of it, and a
    /// [second one](Rules::untrimmed_item) under which the set may list it.
    ///
    /// Lookups and publishers call this themselves. It is for programs that judge their input first.
    ///
    /// # Errors
    /// [`ovuf::Error::NotADigest`], [`ovuf::Error::NotOnlyDigits`] or [`ovuf::Error::NotAPhoneNumber`].
    #[cfg_attr(not(feature = "phone"), expect(unused_variables))]
    pub fn items(
        self,
        rules: Rules,
        region: Option<Region>,
        text: &[u8],
    ) -> Result<[Option<Secret<Vec<u8>>>; 2], ovuf::Error> {
        #[cfg(feature = "phone")]
        if rules.has(ovuf::set::Rule::Phone) && (self == Self::Ask || !rules.hashes()) {
            let number = crate::phone::to_e164(text, region)?.unwrap_or_default();
            return Ok([rules.try_query_item(&number)?, None]);
        }
        let (item, takes_both) = match self {
            Self::List => (rules.listed_item(text)?, false),
            Self::Remove | Self::AskDigests => (rules.digest_item(text)?, !rules.hashes()),
            Self::Ask => (rules.try_query_item(text)?, true),
        };
        Ok([item, takes_both.then(|| rules.untrimmed_item(text)).flatten()])
    }
}
