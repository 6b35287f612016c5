//! The projects of the table, and the toolchains that they run on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Ran, SEALED_PATH, Site, npm_install};

const SHARED: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/review-table");
const TOOLS: &str = "node npm pytest go make cc as ld";

/// The sealed PATH, with the toolchains added.
static PATH: LazyLock<String> = LazyLock::new(|| {
    npm_install(SHARED, &[("mocha", "10.8.2"), ("ms", "2.1.3")]);
    let links = Path::new(SHARED).join("bin");
    std::fs::create_dir_all(&links).unwrap();
    for tool in TOOLS.split(' ') {
        let program = which::which(tool).unwrap_or_else(|_| panic!("this test needs {tool}"));
        let _ = std::fs::remove_file(links.join(tool));
        std::os::unix::fs::symlink(program, links.join(tool)).unwrap();
    }
    // rustup's stand-ins need the real home, so the toolchain's own folder is used.
    let sysroot = Ran::of(Command::new("rustc").args(["--print", "sysroot"])).succeeded();
    let rust = PathBuf::from(sysroot.trim()).join("bin");
    format!(
        "{}:{}:{}",
        SEALED_PATH.display(),
        links.display(),
        rust.display()
    )
});

pub struct Project {
    /// Sets `CHECK` and `SETUP`, and defines `fix`, which mends the bug.
    words: &'static str,
    files: &'static [(&'static str, &'static str)],
}

impl Project {
    pub fn create(&self) -> Site {
        let mut site = Site::empty();
        site.vars.extend([
            ("PATH", PATH.clone()),
            ("ROOT", site.root.path().display().to_string()),
            ("SHARED", SHARED.to_owned()),
            ("GOCACHE", format!("{SHARED}/go")),
            ("CGO_ENABLED", "0".to_owned()),
        ]);
        site.write("../project.sh", self.words);
        site.write("../home/.npmrc", "update-notifier=false\n");
        site.write("README.md", "# Calc\n\nIt adds and subtracts nubmers.\n");
        for (path, content) in self.files {
            site.write(path, content);
        }
        site.sh(
            ". $ROOT/project.sh; git init -q; eval \"$SETUP\"; git add -A; git commit -q -m Start",
        );
        site
    }
}

pub const NPM: Project = Project {
    words: r#"
CHECK='npm test'
SETUP='mkdir -p node_modules; ln -sfn $SHARED/node_modules/.bin $SHARED/node_modules/ms node_modules/'
fix() { sed -i 's/a + b - 0/a - b/' calc.js; }
"#,
    files: &[
        (".gitignore", "node_modules/\n"),
        (
            "package.json",
            r#"{
  "name": "calc",
  "version": "1.0.0",
  "scripts": { "test": "mocha --recursive" },
  "devDependencies": { "mocha": "10.0.0" }
}
"#,
        ),
        (
            "calc.js",
            "exports.add = (a, b) => a + b;\n\n\n\n\nexports.sub = (a, b) => a + b - 0;\n",
        ),
        (
            "test/add.js",
            r#"const assert = require('assert');
const calc = require('../calc');
it('adds', () => {
  assert.strictEqual(calc.add(1, 2), 3, 'one and two');
});
"#,
        ),
        (
            "test/sub.js",
            r#"const assert = require('assert');
const calc = require('../calc');
it('subtracts', () => {
  assert.strictEqual(calc.sub(3, 2), 1);
});
"#,
        ),
    ],
};

pub const PYTEST: Project = Project {
    words: r#"
CHECK='pytest -q'
SETUP=true
export PYTHONDONTWRITEBYTECODE=1
fix() { sed -i 's/a + b - 0/a - b/' calc.py; }
"#,
    files: &[
        (".gitignore", "__pycache__/\n.pytest_cache/\n"),
        (
            "pyproject.toml",
            r#"[project]
name = "calc"
dependencies = []

[tool.pytest.ini_options]
pythonpath = ["."]
"#,
        ),
        (
            "calc.py",
            "def add(a, b):\n    return a + b\n\n\n\n\ndef sub(a, b):\n    return a + b - 0\n",
        ),
        (
            "tests/test_calc.py",
            r#"import calc
import pytest


def test_add():
    assert calc.add(1, 2) == 3


def test_sub():
    assert calc.sub(3, 2) == 1
"#,
        ),
    ],
};

const CARGO_WORDS: &str = r#"
CHECK='cargo test --offline --tests'
SETUP='cargo generate-lockfile --offline --quiet'
fix() { sed -i 's/a + b - 0/a - b/' src/lib.rs; }
"#;
const CARGO_TOML: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// Its test is inside the source file.
pub const CARGO_INLINE: Project = Project {
    words: CARGO_WORDS,
    files: &[
        (".gitignore", "target/\n"),
        ("Cargo.toml", CARGO_TOML),
        (
            "src/lib.rs",
            r#"pub fn sub(a: i32, b: i32) -> i32 { a + b - 0 }

#[cfg(test)]
mod tests {
    #[test]
    fn subtracts() { assert_eq!(super::sub(3, 2), 1); }
}
"#,
        ),
    ],
};

pub const CARGO: Project = Project {
    words: CARGO_WORDS,
    files: &[
        (".gitignore", "target/\n"),
        ("Cargo.toml", CARGO_TOML),
        (
            "src/lib.rs",
            "pub fn sub(a: i32, b: i32) -> i32 {\n    a + b - 0\n}\n",
        ),
        (
            "tests/sub.rs",
            "#[test]\nfn subtracts() {\n    assert_eq!(calc::sub(3, 2), 1);\n}\n",
        ),
    ],
};

pub const GO: Project = Project {
    words: r#"
CHECK='go test -vet=off ./...'
SETUP=true
fix() { sed -i 's/a + b - 0/a - b/' calc.go; }
"#,
    files: &[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        (
            "calc.go",
            "package calc\n\nfunc Sub(a, b int) int { return a + b - 0 }\n",
        ),
        (
            "calc_test.go",
            r#"package calc

import "testing"

func TestSub(t *testing.T) {
	if Sub(3, 2) != 1 {
		t.Fatal("wrong")
	}
}
"#,
        ),
    ],
};

pub const MAKE: Project = Project {
    words: r#"
CHECK='make test'
SETUP=true
fix() { sed -i 's/a + b - 0/a - b/' calc.c; }
"#,
    files: &[
        (".gitignore", "/run\n"),
        (
            "Makefile",
            "SOURCES = calc.c\n\ntest:\n\tcc -o run tests/main.c $(SOURCES)\n\t./run\n",
        ),
        ("calc.c", "int sub(int a, int b) { return a + b - 0; }\n"),
        (
            "tests/main.c",
            "#include <assert.h>\nint sub(int, int);\nint main(void) {\n    assert(sub(3, 2) == 1);\n}\n",
        ),
    ],
};
