//! The lines of key files and token files.

/// The words of each line that has any, after the line's number. A word that starts with `#` ends a line.
pub(crate) fn rows(
    text: &[u8],
) -> impl Iterator<Item = (usize, impl Iterator<Item = &[u8]>)> + Clone {
    let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    let rows = text.split(move |&byte| byte == line_end).map(|line| {
        let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.take_while(|word| !word.starts_with(b"#"))
    });
    (1..).zip(rows).filter(|(_, words)| words.clone().next().is_some())
}
