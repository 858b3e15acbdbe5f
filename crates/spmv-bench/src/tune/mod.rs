//! `spmv-bench tune`: finds the fastest configuration within a budget. `docs/tuning.md` is the manual.

mod allocation;
mod answer;
mod args;
mod candidates;
mod json;
mod launches;
mod paste;
mod search;
mod text;
mod times;

use anyhow::Result;

use crate::batch::Job;
use crate::terminal;
use answer::Answer;
pub(crate) use args::Args;
use launches::Launches;
use search::Search;

pub(crate) fn run(args: &Args) -> Result<()> {
    let job = Job::new(args.study.0.clone())?;
    let candidates = candidates::all(args, &job.study)?;
    let mut launches = Launches::new(args, &job, &candidates)?;
    let mut search =
        Search { candidates, budget_s: args.budget.as_secs_f64(), launches: Vec::new() };
    launches.resume(&mut search)?;
    while let Some((candidate, stage)) = search.next() {
        launches.run(&mut search, candidate, stage)?;
    }
    let answer = Answer::of(&search, &launches, args.products)?;
    terminal::print_alone(match args.json {
        true => serde_json::to_string(&json::Json::of(&answer))?,
        false => text::text(&answer, &args.out),
    })
}
