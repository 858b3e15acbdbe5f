//! A document that knows nothing of its output format. But for a chart's drawings, all its strings
//! are plain text.

mod table;

use serde::Serialize;
pub(crate) use table::{Cell, Table};

pub(crate) struct Page {
    pub(crate) answer: String,
    /// The first is the one that the answer is about.
    pub(crate) sections: Vec<Section>,
}

/// A section's own answer, its warnings and the chart that shows the answer come first.
pub(crate) struct Section {
    pub(crate) title: String,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    Text(String),
    Notes(Notes),
    Table(Table),
    /// A table that the terminal's brief report leaves out.
    Detail(Table),
    /// A detail whose rows nest by the `depth` of their first cell.
    Tree(Table),
    Chart(Chart),
    /// Charts of one kind, each with its name. The page shows one at a time.
    Charts(Vec<(String, Chart)>),
    Lookup(Lookup),
    Fold(Fold),
}

#[derive(Serialize)]
pub(crate) struct Notes {
    pub(crate) title: &'static str,
    pub(crate) alarming: bool,
    /// Each text with its advice. Advice is always our own, with commands in backticks.
    pub(crate) items: Vec<(String, String)>,
}

#[derive(Serialize)]
pub(crate) struct Chart {
    pub(crate) file: String,
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) caption: String,
    /// What the file holds: the wide drawing between its titles and its caption.
    #[serde(skip)]
    pub(crate) svg: String,
    pub(crate) wide: String,
    pub(crate) narrow: String,
}

/// A field for the length of a solve. The page's script only picks one of its answers.
#[derive(Serialize)]
pub(crate) struct Lookup {
    pub(crate) start: u64,
    pub(crate) stretches: Vec<Stretch>,
}

/// The lengths of a solve whose answers end alike.
#[derive(Serialize)]
pub(crate) struct Stretch {
    pub(crate) answers: Vec<(u64, String)>,
    pub(crate) ending: String,
}

/// Detail, which the reader opens.
#[derive(Serialize)]
pub(crate) struct Fold {
    pub(crate) title: &'static str,
    #[serde(skip)]
    pub(crate) blocks: Vec<Block>,
}

impl Page {
    pub(crate) fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.sections.iter().flat_map(|section| &section.blocks).flat_map(Block::charts)
    }
}

impl Block {
    /// A fold of those `blocks` that there are, unless there are none.
    pub(crate) fn fold(
        title: &'static str,
        blocks: impl IntoIterator<Item = Option<Self>>,
    ) -> Option<Self> {
        let blocks = Vec::from_iter(blocks.into_iter().flatten());
        (!blocks.is_empty()).then_some(Self::Fold(Fold { title, blocks }))
    }

    pub(crate) fn charts(&self) -> Vec<&Chart> {
        match self {
            Self::Chart(chart) => vec![chart],
            Self::Charts(named) => named.iter().map(|(_, chart)| chart).collect(),
            Self::Fold(fold) => fold.blocks.iter().flat_map(Self::charts).collect(),
            _ => Vec::new(),
        }
    }
}
