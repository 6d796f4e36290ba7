//! The shape of the core's source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::at;
use super::imports::{Core, Module};

fn is_under(module: &Module, folder: &str) -> bool {
    format!("{}/", module.join("/")).starts_with(&format!("{folder}/"))
}

#[test]
fn a_folder_imports_only_from_the_rows_below_its_own_in_the_books_table() {
    let page = fs::read_to_string(at("docs/architecture.md")).unwrap();
    let table = page.split("## Layers").nth(1).unwrap().split("\n#").next().unwrap();
    let rows: Vec<_> = table.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(" |")).collect();
    let row = |module: &Module| {
        let row = rows.iter().position(|row| row.0.split(['`', ',', ' ']).any(|name| name == module[0]));
        row.unwrap_or_else(|| panic!("{} is not in the table", module[0]))
    };
    let imports = Core::read().imports();
    for (module, others) in imports.iter().filter(|(module, _)| !module.is_empty()) {
        for other in others.iter().filter(|other| other[0] != module[0]) {
            assert!(row(other) > row(module), "{} imports {}", module.join("/"), other.join("/"));
        }
    }
    assert!(imports.values().map(BTreeSet::len).sum::<usize>() > 1000);
    assert!(fs::read_dir(at("src")).unwrap().count() <= 14);
}

#[test]
fn no_files_import_one_another_in_a_circle_but_those_that_the_book_names() {
    // `Game`, `Ability`, `Rules` and `Cx`, with the parts that they are made of.
    let world = [
        "game",
        "ability",
        "rules",
        "builder",
        "cx",
        "engine",
        "hooks",
        "host",
        "places",
        "record",
        "slot",
        "steps",
        "translation",
    ];
    let group = |module: &Module| match module {
        _ if world.iter().any(|part| is_under(module, &format!("gameplay/world/{part}"))) => "world".to_owned(),
        _ => module.join("/"),
    };
    let mut left = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, others) in Core::read().imports() {
        left.entry(group(&module))
            .or_default()
            .extend(others.iter().map(group).filter(|other| *other != group(&module)));
    }
    // A file that imports nothing that is left, or that nothing imports, is in no circle.
    loop {
        let before = left.clone();
        left.retain(|name, others| {
            others.iter().any(|other| before.contains_key(other)) && before.values().any(|them| them.contains(name))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert!(left.is_empty(), "{:?}", left.keys());
}

#[test]
fn no_two_types_share_a_name_unless_they_are_the_same_idea() {
    const SAME_IDEA: [&str; 3] = ["Name", "Registrar", "Sealed"];
    let mut homes = BTreeMap::new();
    // A frozen format's types are copies of those that the library then had.
    for (module, file) in Core::read().0.into_iter().filter(|(module, _)| !module.contains(&"format1".to_owned())) {
        for name in file.types.into_iter().filter(|name| !SAME_IDEA.contains(&name.as_str())) {
            let other = homes.insert(name.clone(), module.join("/")).filter(|other| *other != module.join("/"));
            assert_eq!(other, None, "{} has a `{name}` too", module.join("/"));
        }
    }
    assert!(homes.len() > 400);
}

#[test]
fn each_public_name_is_on_a_page_of_the_book() {
    // They seal traits, and cannot be named outside the crate.
    const SEALS: [&str; 5] = ["AimValue", "Sealed", "SealedDatum", "SealedKind", "Tables"];
    let pages = fs::read_dir(at("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md") && !path.ends_with("scenarios.md"));
    let book: String = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
    let words: BTreeSet<_> = book.split(|it: char| !it.is_alphanumeric() && it != '_').chain(SEALS).collect();
    let public: Vec<_> = Core::read().0.into_values().flat_map(|file| file.public).collect();
    let untaught: Vec<_> = public.iter().filter(|name| !words.contains(name.as_str())).collect();
    assert!(untaught.is_empty(), "teach these, or make them private: {untaught:?}");
    assert!(public.len() > 500);
}
