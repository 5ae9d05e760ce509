use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use flate2::{Compression, write::GzEncoder};
use tempfile::TempDir;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{capture, read, run_in, tools::results};

fn zip(folder: &TempDir, entries: &[(&str, &[u8])]) -> PathBuf {
    let path = folder.path().join("out.zip");
    let mut writer = ZipWriter::new(File::create(&path).unwrap());
    for (name, bytes) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap();
    path
}

fn tar_gz(folder: &TempDir, fill: impl FnOnce(&mut tar::Builder<GzEncoder<File>>)) -> PathBuf {
    let path = folder.path().join("no-extension");
    let mut builder = tar::Builder::new(GzEncoder::new(File::create(&path).unwrap(), Compression::fast()));
    fill(&mut builder);
    builder.into_inner().unwrap().finish().unwrap();
    path
}

#[test]
fn an_archive_reads_as_its_folder_does() {
    let (folder, plain) = (TempDir::new().unwrap(), capture("hypothesis/plain"));
    let [stdout, junit] = ["stdout.txt", "junit.xml"].map(|name| fs::read(plain.join(name)).unwrap());
    let zipped =
        zip(&folder, &[("a/stdout.txt", &stdout), ("a\\junit.xml", &junit), ("__MACOSX/a/._junit.xml", b"\0\0")]);
    for archive in [zipped, tar_gz(&folder, |tar| tar.append_dir_all(".", &plain).unwrap())] {
        assert_eq!(results(&run_in(&[archive])), results(&run_in(std::slice::from_ref(&plain))));
    }
    let damaged = read(&zip(&folder, &[("a/junit.xml", &junit[..500])]));
    assert!(damaged.skipped[0].path.ends_with("out.zip/a/junit.xml"), "{:?}", damaged.skipped);
}

#[test]
fn an_archive_writes_and_reads_nothing_outside_its_own_space() {
    let folder = TempDir::new().unwrap();
    let outside = folder.path().join("escaped");
    for name in [outside.to_str().unwrap(), &format!("{}{}", "../".repeat(9), outside.display())] {
        assert!(read(&zip(&folder, &[(name, b"x")])).skipped[0].message.contains("leads outside"));
    }
    assert!(!outside.exists());
    let link = tar_gz(&folder, |tar| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        tar.append_link(&mut header, "junit.xml", capture("hypothesis/plain/junit.xml")).unwrap();
    });
    assert!(read(&link).uploads.is_empty());
}

#[test]
fn limits_are_refused_by_name() {
    let folder = TempDir::new().unwrap();
    let bomb = tar_gz(&folder, |tar| {
        let mut header = tar::Header::new_gnu();
        header.set_size(5 << 30);
        tar.append_data(&mut header, "zeros", &b""[..]).unwrap();
    });
    assert!(read(&bomb).skipped[0].message.contains("unpacks to more than the limit"));
    assert!(
        read(&zip(&folder, &[(&format!("{}x", "a/".repeat(40)), b"x")])).skipped[0].message.contains("nested deeper")
    );
    let inner = fs::read(zip(&folder, &[("x", b"x")])).unwrap();
    assert!(read(&zip(&folder, &[("inner.zip", &inner)])).skipped[0].message.contains("inside an archive"));
}
