//! Finds libotf2.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "link")
        && let Err(error) = pkg_config::Config::new().atleast_version("3.0").probe("otf2")
    {
        eprintln!("{error}");
        println!(
            "cargo::error=OTF2 3.0 or later was not found: install libopen-trace-format2-dev, or \
             load its module and set PKG_CONFIG_PATH"
        );
    }
}
