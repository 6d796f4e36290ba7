//! Which of the core's files name one another's items, and what each defines. Unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::{self, Visit};
use syn::{Ident, ImplItem, Item, UseTree, Visibility};

use super::{at, sources};

/// A module's path under `src`, such as `["player", "scene", "view"]`.
pub type Module = Vec<String>;

#[derive(Default)]
pub struct SourceFile {
    pub types: Vec<String>,
    /// The types, functions and constants that it marks `pub`.
    pub public: Vec<String>,
    /// What each name that it imports or exports stands for.
    aliases: BTreeMap<String, Vec<String>>,
    /// The paths in its code.
    paths: Vec<Vec<String>>,
}

impl SourceFile {
    fn add_name(&mut self, visibility: &Visibility, name: &Ident) {
        if matches!(visibility, Visibility::Public(_)) {
            self.public.push(name.to_string());
        }
    }

    fn add_type(&mut self, visibility: &Visibility, name: &Ident) {
        self.types.push(name.to_string());
        self.add_name(visibility, name);
    }

    fn add_use(&mut self, mut path: Vec<String>, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(part) => {
                path.push(part.ident.to_string());
                return self.add_use(path, &part.tree);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|item| self.add_use(path.clone(), item)),
            UseTree::Glob(_) => return,
            UseTree::Name(it) => (it.ident.to_string(), None),
            UseTree::Rename(it) => (it.ident.to_string(), Some(it.rename.to_string())),
        };
        path.extend((last != "self").then_some(last));
        self.aliases.insert(name.unwrap_or_else(|| path.last().unwrap().clone()), path);
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.ident == "tests" => return,
            Item::Use(import) => return self.add_use(Vec::new(), &import.tree),
            Item::Struct(it) => self.add_type(&it.vis, &it.ident),
            Item::Enum(it) => self.add_type(&it.vis, &it.ident),
            Item::Trait(it) => self.add_type(&it.vis, &it.ident),
            Item::Type(it) => self.add_type(&it.vis, &it.ident),
            Item::Fn(it) => self.add_name(&it.vis, &it.sig.ident),
            Item::Const(it) => self.add_name(&it.vis, &it.ident),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        match item {
            ImplItem::Fn(it) => self.add_name(&it.vis, &it.sig.ident),
            ImplItem::Const(it) => self.add_name(&it.vis, &it.ident),
            _ => {}
        }
        visit::visit_impl_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

pub struct Core(pub BTreeMap<Module, SourceFile>);

impl Core {
    pub fn read() -> Self {
        let files = sources(&at("src")).into_iter().map(|(path, text)| {
            let path = path.strip_prefix(at("src")).unwrap().with_extension("");
            let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
            let mut file = SourceFile::default();
            file.visit_file(&syn::parse_file(&text).unwrap());
            (parts.filter(|part| part != "mod" && part != "lib").collect(), file)
        });
        Self(files.collect())
    }

    /// The module that defines what `path` names in `from`, through any re-exports. There is none outside the crate.
    fn home(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut module = from.clone();
        for (place, part) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(part)].concat();
            let alias = self.0[&module].aliases.get(part).filter(|alias| alias[0] != *part);
            match (part.as_str(), alias) {
                ("crate", _) => module.clear(),
                ("super", _) => _ = module.pop(),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => module = child,
                (_, Some(alias)) => return self.home(&module, &[alias, &path[place + 1..]].concat()),
                _ => return (place > 0).then_some(module),
            }
        }
        None
    }

    /// For each module, the others whose items its code names.
    pub fn imports(&self) -> BTreeMap<Module, BTreeSet<Module>> {
        let of = |(module, file): (&Module, &SourceFile)| {
            let homes = file.paths.iter().filter_map(|path| self.home(module, path));
            (module.clone(), homes.filter(|home| home != module).collect())
        };
        self.0.iter().map(of).collect()
    }
}
