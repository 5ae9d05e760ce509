fn main() {
    // `sqlx::migrate!` embeds these, but cannot tell cargo about a file that is added.
    println!("cargo::rerun-if-changed=../../migrations");
}
