//! The report's terms. Each output explains one once, under the block that first uses it.

use super::page::{Block, Chart, Table};

/// A term as the report spells it, and its meaning in about a line.
pub(super) type Term = (&'static str, &'static str);

const TERMS: &[Term] = &[
    ("backend", "A way to exchange the halo, the entries of x that a rank needs from others."),
    ("P2P", "The baseline backend, with plain MPI_Irecv and MPI_Isend."),
    ("product", "One sparse matrix-vector product (SpMV) or, in a replay, one repetition."),
    ("launch", "One start of the program by mpirun or srun."),
    ("round", "One turn in which all that is compared is timed once, in a shuffled order."),
    ("control", "P2P timed a second time in each round. It shows what noise alone does."),
    (
        "paired difference",
        "The median of the differences within each round, which drift cannot bias.",
    ),
    ("break-even", "The products after which a gain has paid for its set-up, with an interval."),
    ("unresolved", "The samples cannot tell which side is faster."),
    ("tied", "The samples cannot tell it apart from the fastest."),
    ("unchecked", "It has too few launches to be told apart from the fastest configuration."),
    ("screened", "spmv-bench tune dropped it after a few short launches, so its time is rough."),
    ("cold", "A backend's first opening in a launch. Later ones are warm."),
    ("exposed", "What a product takes beyond compute alone. Noise can make it negative."),
    ("hidden", "The share of the exchange that compute overlaps, where noise allows a figure."),
    ("inclusive", "A region's or function's time with all that it calls."),
    ("exclusive", "A region's or function's time without what it calls."),
    ("no role", "Time in regions that the program marks as neither compute nor communication."),
    ("outside regions", "Time in which a rank was in no recorded region. It counts as own work."),
    ("outside MPI", "Time in which a rank was in no MPI call or marked region: its compute."),
    ("own work", "The time in which a rank waits for no other."),
    ("load balance", "The mean rank's own work over the slowest rank's."),
    ("comm. efficiency", "The slowest rank's own work over the run time."),
    (
        "parallel efficiency",
        "The share of the run in which the mean rank waits for no other (POP).",
    ),
    ("call site", "One place in the program from which it calls MPI."),
    ("late sender", "The part of a wait in which the message had not been sent yet."),
];

/// The terms that an output has not explained yet, and the words that it has shown since it last
/// explained any.
pub(super) struct Glossary {
    unexplained: Vec<Term>,
    shown: String,
}

impl Glossary {
    pub(super) fn new() -> Self {
        Self { unexplained: TERMS.to_vec(), shown: String::new() }
    }

    pub(super) fn read(&mut self, text: &str) {
        self.shown.extend([&text.to_lowercase(), "\n"]);
    }

    /// The terms to explain after `block`. Those of an answer and its warnings wait for the next
    /// block, so that nothing comes between them and their chart.
    pub(super) fn after(&mut self, block: &Block) -> Vec<Term> {
        match block {
            Block::Text(text) => self.read(text),
            Block::Notes(notes) => notes.items.iter().for_each(|(text, _)| self.read(text)),
            Block::Table(table) | Block::Detail(table) | Block::Tree(table) => {
                self.read_table(table);
                self.read(&table.footnote);
            }
            Block::Chart(chart) => self.read_chart(chart),
            Block::Charts(named) => named.iter().for_each(|(_, chart)| self.read_chart(chart)),
            Block::Lookup(_) | Block::Fold(_) => {}
        }
        match block {
            Block::Text(_) => Vec::new(),
            Block::Notes(notes) if notes.alarming => Vec::new(),
            _ => self.take(),
        }
    }

    /// All but its footnote.
    pub(super) fn read_table(&mut self, table: &Table) {
        self.read(&table.title);
        table.columns.iter().for_each(|column| self.read(&column.title));
        // Such as a verdict. Other cells may hold the user's names.
        let cells = table.rows.iter().flat_map(|row| row.iter().skip(1));
        for cell in cells.filter(|cell| TERMS.iter().any(|(term, _)| cell.text == *term)) {
            self.read(&cell.text);
        }
    }

    fn read_chart(&mut self, chart: &Chart) {
        self.read(&chart.title);
        self.read(&chart.caption);
    }

    /// The terms in all that was read and in their own meanings, which now count as explained.
    pub(super) fn take(&mut self) -> Vec<Term> {
        let mut terms = Vec::new();
        while !self.shown.is_empty() {
            let shown = std::mem::take(&mut self.shown);
            let is_shown = |(term, _): &mut Term| mentions(&shown, &term.to_lowercase());
            for term in Vec::from_iter(self.unexplained.extract_if(.., is_shown)) {
                self.read(term.1);
                terms.push(term);
            }
        }
        terms
    }
}

/// Whether `term` or its plural stands in `text` as a word of its own.
fn mentions(text: &str, term: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(term).any(|(start, _)| {
        let ending = text[start + term.len()..].split(|c| !is_letter(c)).next();
        !text[..start].ends_with(is_letter) && matches!(ending, Some("" | "s" | "es"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_explained_once_and_only_as_a_whole_word() {
        let mut glossary = Glossary::new();
        let mut terms = |text| {
            glossary.read(text);
            Vec::from_iter(glossary.take().into_iter().map(|(term, _)| term))
        };
        assert!(terms("P2P_PERSISTENT in the background, controlled").is_empty());
        assert_eq!(terms("3 Launches of P2P"), ["P2P", "launch", "backend"]);
        assert_eq!(terms("the control of each launch"), ["control", "round"]);
    }
}
