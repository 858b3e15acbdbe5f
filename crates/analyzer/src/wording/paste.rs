//! A study's configuration as a user copies it.

use serde::Serialize;

use crate::model::Run;

/// The flags that belong to one launch, and not to its configuration. All but one take a value.
const OF_A_LAUNCH: [&str; 7] =
    ["--launch", "--out", "--rounds", "--seed", "--backends", "--calibrate", WITHOUT_VALUE];
const WITHOUT_VALUE: &str = "--screening";

#[derive(Serialize)]
pub(crate) struct Paste {
    /// Runs the study again, with the recommended backend alone.
    pub(crate) command: String,
    /// For `haloscope_create`, and for PETSc's `-mat_haloscope_options`.
    pub(crate) options: String,
}

impl Paste {
    pub(crate) fn of(run: &Run, backend: &str) -> Option<Self> {
        let (configuration, setup) = (run.configuration()?, run.study.as_ref()?.fullest_setup()?);
        let mut words = vec!["mpirun".to_owned(), "-np".to_owned(), setup.ranks.to_string()];
        let mut given = setup.environment.command_line.iter();
        while let Some(word) = given.next() {
            if !OF_A_LAUNCH.contains(&word.split('=').next().unwrap_or_default()) {
                words.push(word.clone());
            } else if !word.contains('=') && word != WITHOUT_VALUE {
                given.next();
            }
        }
        words.push(format!("--backends={backend}"));

        let mut options = vec![format!("format={}", configuration.format)];
        match &configuration.staging {
            Some(staging) => options.push(format!("device=cuda,staging={staging}")),
            None => options.push(format!("threads={}", configuration.threads)),
        }
        if !configuration.overlap {
            options.push("overlap=false".to_owned());
        }
        options.push(format!("window={},backend={backend}", configuration.window));
        Some(Self {
            command: Vec::from_iter(words.iter().map(|word| quoted(word))).join(" "),
            options: options.join(","),
        })
    }
}

/// shlex would also quote for `=` and `,`, which most flags have.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_=,.:/".contains(it));
    if is_plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
}
