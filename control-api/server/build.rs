fn main() {
    // `include_dir!` alone would not notice a new file.
    println!("cargo::rerun-if-changed=migrations");
}
