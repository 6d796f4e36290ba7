//! Recording what one player's machine saw, for a page that shows it over time.

mod log;
mod marks;

use std::io;
use std::path::Path;

pub(crate) use log::{Note, TimelineLog, TimelineSource};

use crate::gameplay::world::{Game, Rules};

/// There is none if nothing is being recorded.
pub(crate) fn page<'a, G: Game>(
    rules: &Rules<G>,
    sources: impl IntoIterator<Item = TimelineSource<'a>>,
) -> Option<String> {
    let sections: Vec<_> = sources.into_iter().filter_map(|source| marks::section(rules, &source)).collect();
    if sections.is_empty() {
        return None;
    }
    // No name can close the script element without a `<`, and the page shows every string as text.
    let data = serde_json::to_string(&sections).ok()?.replace('<', "\\u003c");
    Some(include_str!("page.html").replacen("/*SCRIPT*/", include_str!("page.js"), 1).replacen("/*DATA*/", &data, 1))
}

pub(crate) fn write(page: Option<String>, path: &Path) -> io::Result<()> {
    let page = page.ok_or_else(|| io::Error::other("no timeline is being recorded; call `record_timeline` first"))?;
    std::fs::write(path, page)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}
