//! Whether a file's first texts look like something else than its reader was told to expect.

use ovuf::set::{Rule, Rules};

use super::row::DELIMITERS;

/// So many texts decide.
pub(super) const LEN: u64 = 1000;

#[derive(Default)]
pub(super) struct Sample {
    pub(super) seen: u64,
    /// The texts with each delimiter, and those in quotes.
    rows: [Count; DELIMITERS.len() + 1],
    digests: Count,
    counted_digests: Count,
    padded: Count,
    /// The texts whose labels have a tab in them.
    wide: Count,
}

#[derive(Clone, Copy, Default)]
struct Count {
    texts: u64,
    first_line: Option<u64>,
}

impl Sample {
    pub(super) fn add(&mut self, line: u64, text: &[u8], label: &[u8]) {
        self.seen += 1;
        if self.seen > LEN {
            return;
        }
        self.padded.add(line, text.trim_ascii().len() < text.len());
        self.wide.add(line, label.contains(&b'\t'));
        let text = text.trim_ascii();
        let signs = DELIMITERS.iter().map(|delimiter| text.contains(delimiter));
        let signs = signs.chain([matches!(text, [b'"', .., b'"'])]);
        self.rows.iter_mut().zip(signs).for_each(|(count, sign)| count.add(line, sign));

        let is_sha_2 = outer_words(text)
            .any(|word| matches!(word.len(), 64 | 128) && word.iter().all(u8::is_ascii_hexdigit));
        self.digests.add(line, is_any_digest(text) || is_sha_2);
        self.counted_digests.add(line, is_counted_digest(text));
    }

    /// The first line that looks like a table's row, if most do, and more than one.
    pub(super) fn table(&self) -> Option<u64> {
        self.rows
            .iter()
            .chain([&self.wide])
            .filter(|count| count.texts > 1)
            .find_map(|count| self.most(*count))
    }

    /// The first digest, if most texts are one.
    pub(super) fn digests(&self) -> Option<u64> {
        self.most(self.digests)
    }

    /// The same for `DIGEST:count`.
    pub(super) fn breach_list(&self) -> Option<u64> {
        self.most(self.counted_digests)
    }

    /// The first text with spaces at an end, if most have them.
    pub(super) fn padded(&self) -> Option<u64> {
        self.most(self.padded)
    }

    fn most(&self, count: Count) -> Option<u64> {
        count.first_line.filter(|_| 2 * count.texts > self.seen.min(LEN))
    }
}

impl Count {
    fn add(&mut self, line: u64, counts: bool) {
        self.texts += u64::from(counts);
        self.first_line = self.first_line.or(counts.then_some(line));
    }
}

/// Whether a text has the form of the digests that these rules list.
pub(super) fn is_digest(rules: Rules, text: &[u8]) -> bool {
    rules.hashes() && outer_words(text).any(|word| matches!(rules.digest_item(word), Ok(Some(_))))
}

/// Whether it is `DIGEST:count`.
pub(super) fn is_counted_digest(text: &[u8]) -> bool {
    text.contains(&b':') && !text.trim_ascii().contains(&b'\t') && is_any_digest(text)
}

fn is_any_digest(text: &[u8]) -> bool {
    [Rule::Sha1, Rule::Ntlm]
        .iter()
        .any(|&rule| Rules::new(&[rule]).is_ok_and(|rules| is_digest(rules, text)))
}

/// `sha1sum` prints a name after the digest, and `openssl` one before it.
fn outer_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut words = text.trim_ascii().split(u8::is_ascii_whitespace);
    [words.next(), words.next_back()].into_iter().flatten()
}
