//! The names by which tests, and the files that define a check, are known.
//!
//! A source file that is taken for a test is put back with the tests, and the audit then asks the
//! owner for nothing. So these are the names that test runners look for, and no wider guess.

use crate::kernel::code::test_files::MixedFormat;

const TEST_FOLDERS: [&str; 11] = [
    "test",
    "tests",
    "spec",
    "testdata",
    "test_data",
    "test-data",
    "e2e",
    "cypress",
    "__tests__",
    "__snapshots__",
    "__fixtures__",
];
const TEST_EXTENSIONS: [&str; 4] = ["snap", "golden", "bats", "feature"];
const CODE_EXTENSIONS: [&str; 25] = [
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "py", "rs", "go", "c", "cc", "cpp", "rb",
    "sh", "java", "kt", "cs", "php", "swift", "exs", "dart", "lua", "pl",
];
const TEST_BEGINNINGS: [&str; 2] = ["test_", "test-"];
const TEST_ENDINGS: [&str; 9] = [
    "_test", "-test", ".test", "_tests", "_spec", ".spec", ".cy", "Test", "Tests",
];

const RUNNER_FILES: [&str; 18] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    ".coveragerc",
    "sitecustomize.py",
    "usercustomize.py",
    "mocha.opts",
    "jasmine.json",
    ".eslintignore",
    ".prettierignore",
    "nextest.toml",
    "go.work",
    ".rspec",
    "node.config.json",
];
const RUNNER_BEGINNINGS: [&str; 11] = [
    ".mocharc",
    ".nycrc",
    ".c8rc",
    ".taprc",
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    "cypress.config.",
];
/// `python -m` prefers a module in the working folder to the real runner.
const SHADOWED_RUNNERS: [&str; 2] = ["pytest", "unittest"];

const SETTINGS_FILES: [&str; 11] = [
    "justfile",
    "Justfile",
    "Taskfile.yml",
    "noxfile.py",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
    "mypy.ini",
    "clippy.toml",
    ".clippy.toml",
    "biome.json",
];
const SETTINGS_BEGINNINGS: [&str; 7] = [
    ".eslintrc",
    "eslint.config.",
    "tsconfig.",
    ".golangci.",
    "jest.setup.",
    "vitest.setup.",
    "setupTests.",
];
/// A script with one of these as a word of its name is a check.
const CHECK_WORDS: [&str; 12] = [
    "check",
    "checks",
    "test",
    "tests",
    "runtests",
    "verify",
    "validate",
    "lint",
    "ci",
    "accept",
    "acceptance",
    "smoke",
];
const SCRIPT_FOLDERS: [&str; 6] = ["scripts", "script", "tools", "hack", "ci", ".ci"];

pub const MAKEFILES: [&str; 3] = ["Makefile", "makefile", "GNUmakefile"];

/// A path, taken apart.
pub struct Parts<'a> {
    pub folder: &'a str,
    pub name: &'a str,
    pub stem: &'a str,
    extension: &'a str,
}

pub fn parts(path: &str) -> Parts<'_> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    Parts {
        folder,
        name,
        stem,
        extension,
    }
}

pub fn is_test(path: &str) -> bool {
    let Parts {
        folder,
        stem,
        extension,
        ..
    } = parts(path);
    let is_in_test_folder = folder.split('/').any(|name| TEST_FOLDERS.contains(&name));
    if is_in_test_folder || TEST_EXTENSIONS.contains(&extension) {
        return true;
    }
    // Rust and Go do not find tests by this beginning, so such a file is ordinary source there.
    let has_beginning =
        !matches!(extension, "rs" | "go") && TEST_BEGINNINGS.iter().any(|it| stem.starts_with(it));
    let has_ending = TEST_ENDINGS.iter().any(|it| stem.ends_with(it));
    CODE_EXTENSIONS.contains(&extension)
        && (matches!(stem, "test" | "tests") || has_beginning || has_ending)
}

/// These say how any command of npm or cargo runs, and may hold a user's own settings too.
pub fn is_tool_config(path: &str) -> bool {
    let Parts { folder, name, .. } = parts(path);
    name == ".npmrc" || (parts(folder).name == ".cargo" && name.starts_with("config"))
}

pub fn is_runner_config(path: &str) -> bool {
    let Parts { folder, name, .. } = parts(path);
    let top = path.split('/').next().unwrap_or(path);
    RUNNER_FILES.contains(&name)
        || RUNNER_BEGINNINGS.iter().any(|it| name.starts_with(it))
        || is_tool_config(path)
        || folder.split('/').any(|name| name == "__mocks__")
        || SHADOWED_RUNNERS.contains(&top.strip_suffix(".py").unwrap_or(top))
}

/// `is_named` says that a check's command has the path as a word. That alone is not enough, since a
/// check may as well name the source that it examines.
pub fn is_check_input(path: &str, is_named: bool) -> bool {
    let Parts {
        folder,
        name,
        stem,
        extension,
    } = parts(path);
    if SETTINGS_FILES.contains(&name) || SETTINGS_BEGINNINGS.iter().any(|it| name.starts_with(it)) {
        return true;
    }
    let is_shell = matches!(extension, "sh" | "bash");
    if !is_shell && !extension.is_empty() && !CODE_EXTENSIONS.contains(&extension) {
        return false;
    }
    let is_among_scripts = folder.split('/').any(|name| SCRIPT_FOLDERS.contains(&name));
    if has_check_word(stem) {
        return is_shell || is_among_scripts || (is_named && folder.is_empty());
    }
    is_named && is_among_scripts && (is_shell || extension.is_empty())
}

pub fn has_check_word(name: &str) -> bool {
    let mut words = name.split(['-', '_', '.', ':']);
    words.any(|word| CHECK_WORDS.contains(&word))
}

pub fn mixed_format(path: &str) -> Option<MixedFormat> {
    let Parts {
        name,
        stem,
        extension,
        ..
    } = parts(path);
    match name {
        "package.json" => Some(MixedFormat::PackageJson),
        "Cargo.toml" => Some(MixedFormat::CargoToml),
        "pyproject.toml" => Some(MixedFormat::Pyproject),
        _ if stem == "vite.config" => Some(MixedFormat::ViteConfig),
        _ if MAKEFILES.contains(&name) || extension == "mk" => Some(MixedFormat::Makefile),
        _ if extension == "rs" => Some(MixedFormat::RustSource),
        _ => None,
    }
}
