//! From a place in a file's text to its line and column.

use std::sync::Arc;

use crate::gameplay::world::mistakes::Location;

/// A line may be a whole file long, so a search starts from a mark that is never further back than this many characters.
const STRIDE: usize = 256;

#[derive(Debug)]
pub(super) struct Positions {
    file: Arc<str>,
    text: String,
    /// Some offsets, each with its line and column.
    marks: Vec<(usize, [usize; 2])>,
}

fn advance([line, column]: [usize; 2], character: char) -> [usize; 2] {
    if character == '\n' { [line + 1, 1] } else { [line, column + 1] }
}

impl Positions {
    pub(super) fn new(file: &str, text: &str) -> Self {
        let all = text.char_indices().scan([1, 1], |next, (offset, character)| {
            Some((offset, std::mem::replace(next, advance(*next, character))))
        });
        Self { file: file.into(), text: text.to_owned(), marks: all.step_by(STRIDE).collect() }
    }

    pub(super) fn locate(&self, offset: usize) -> Location {
        let offset = self.text.floor_char_boundary(offset);
        let before = self.marks.partition_point(|mark| mark.0 <= offset).checked_sub(1);
        let (start, position) = before.map_or((0, [1, 1]), |place| self.marks[place]);
        let [line, column] = self.text[start..offset].chars().fold(position, advance);
        Location { file: Arc::clone(&self.file), line, column }
    }
}
