//! `include_dir!` cannot tell Cargo what it read, so an edit there would go unnoticed.

fn main() {
    println!("cargo::rerun-if-changed=../blas");
    println!("cargo::rerun-if-changed=../c");
    println!("cargo::rerun-if-changed=../fortran");
    println!("cargo::rerun-if-changed=../libstdcxx");
}
