#[tokio::main]
async fn main() -> std::process::ExitCode {
    casebook::cli::run().await
}
