//! Reading `calls.txt`, whose first lines describe it.

/// One MPI function.
pub(crate) struct Function {
    /// Without `MPI_`.
    pub(crate) name: String,
    pub(crate) section: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) action: Option<Action>,
}

/// The call in a row's last column.
#[derive(Clone)]
pub(crate) struct Action {
    pub(crate) when: When,
    pub(crate) path: String,
    /// Each with a comma after it.
    pub(crate) arguments: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    Untimed,
    Before,
    Around,
    After,
}

/// A name under which the library exports a function.
pub(crate) struct Export {
    pub(crate) name: String,
    /// What to call where MPI lacks that name.
    pub(crate) substitute: Option<String>,
    pub(crate) is_large: bool,
}

pub(crate) fn parse(table: &str) -> Vec<Function> {
    let table = table.replace("\n ", " ");
    let (mut section, mut functions) = ("", Vec::new());
    for row in table.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        if let Some(heading) = row.strip_prefix('[') {
            section = heading.trim_end_matches(']');
            continue;
        }
        let [names, shared, action] = row.split('|').collect::<Vec<_>>()[..] else {
            panic!("this row of calls.txt does not have three columns: {row}");
        };
        for mut words in names.split_whitespace().map(|name| name.split('+')) {
            functions.push(Function {
                name: words.next().expect("a split has a first part").to_owned(),
                section: section.to_owned(),
                parameters: shared.split_whitespace().chain(words).map(String::from).collect(),
                action: parse_action(action.trim()),
            });
        }
    }
    functions
}

fn parse_action(text: &str) -> Option<Action> {
    let (when, call) = match text.split_once(' ') {
        Some(("before", call)) => (When::Before, call),
        Some(("untimed", call)) => (When::Untimed, call),
        Some(("around", call)) => (When::Around, call),
        _ => (When::After, text),
    };
    let (path, arguments) = call.strip_suffix(')')?.split_once('(')?;
    let arguments = if arguments.is_empty() { String::new() } else { format!("{arguments},") };
    Some(Action { when, path: path.to_owned(), arguments })
}

impl Function {
    pub(crate) fn has(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|name| name == parameter)
    }

    pub(crate) fn is_persistent(&self) -> bool {
        self.name.ends_with("_init") && self.has("request")
    }

    /// The parameters that are wider in the large-count form, and are not arrays.
    pub(crate) fn counts(&self) -> impl Iterator<Item = &String> {
        self.parameters.iter().filter(|name| name.ends_with("count") || *name == "disp_unit")
    }

    pub(crate) fn has_count_arrays(&self) -> bool {
        self.parameters.iter().any(|name| name.ends_with("counts"))
    }

    fn has_large_form(&self) -> bool {
        self.has_count_arrays() || self.counts().next().is_some()
    }

    /// Fortran adds the error code, and the length of each string. It has no `argc` or `argv`.
    pub(crate) fn fortran_arity(&self) -> usize {
        let arity = |name: &String| match name.as_str() {
            "argc" | "argv" => 0,
            name if name.ends_with("_text") => 2,
            _ => 1,
        };
        self.parameters.iter().map(arity).sum::<usize>() + 1
    }

    /// The `PMPI_` names are there because Open MPI's Fortran bindings call nothing else.
    pub(crate) fn c_exports(&self) -> Vec<Export> {
        let (name, mut exports) = (&self.name, Vec::new());
        for prefix in ["MPI", "PMPI"] {
            let plain = format!("{prefix}_{name}");
            // Open MPI 4 has the persistent collectives as an extension.
            let extension = (self.is_persistent() && self.section == "collective")
                .then(|| format!("{prefix}X_{name}"));
            if self.has_large_form() {
                let substitute = (!self.has_count_arrays()).then(|| plain.clone());
                exports.push(Export { name: format!("{plain}_c"), substitute, is_large: true });
            }
            if let Some(name) = extension.clone() {
                exports.push(Export { name, substitute: Some(plain.clone()), is_large: false });
            }
            exports.push(Export { name: plain, substitute: extension, is_large: false });
        }
        exports
    }

    /// As gfortran, ifx, flang and the Cray and NVIDIA compilers spell them. A name without the
    /// last underscore could be another library's.
    pub(crate) fn fortran_exports(&self) -> Vec<Export> {
        let mut suffixes = vec!["", "_f08", "_f08ts"];
        if self.has_large_form() {
            suffixes.extend(["_f08_large", "_f08ts_large"]);
        }
        if self.name.starts_with("Win_allocate") {
            suffixes.push("_cptr");
        }
        let name = |suffix| format!("mpi_{}{suffix}_", self.name.to_lowercase());
        let export = |suffix| Export { name: name(suffix), substitute: None, is_large: false };
        suffixes.into_iter().map(export).collect()
    }
}
