fn main() {
    // `include_dir!` alone would not notice a new file.
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=../../web-ui/dist");
}
