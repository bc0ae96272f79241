//! The symbols that some Rust code may use, and what has been worked out about each.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinstep_image::Symbols;

use crate::abi::{self, Slot};
use crate::api::declare::{Signature, Symbol};
use crate::api::guest::Guest;
use crate::bind::{BoundHook, Extent, find_data, find_function};
use crate::task::Target;

/// What kind of thing a symbol is to be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Wanted {
    Function,
    Anything,
}

/// An import, as one declaration has it. One function may be declared twice, with different parameters.
pub(crate) struct Callee {
    pub symbol: Symbol,
    pub target: Target,
    pub extent: Extent,
    pub signature: Signature,
    pub slots: Vec<Slot>,
    pub stack_argument_size: u32,
    /// Whether its code has been found to use no undeclared argument.
    pub is_sound: Cell<bool>,
}

impl Callee {
    fn new(symbol: Symbol, extent: Extent, signature: Signature) -> Rc<Self> {
        Rc::new(Self {
            symbol,
            target: Target::of_import(&symbol, extent),
            extent,
            slots: Slot::of_parameters(&signature.parameters).collect(),
            stack_argument_size: abi::stack_argument_size(&signature.parameters),
            signature,
            is_sound: Cell::new(false),
        })
    }
}

/// A symbol, told by where its names are and not by what they say. Every use of a global or an import looks one up.
struct Identity(Symbol);

impl PartialEq for Identity {
    #[inline(always)]
    fn eq(&self, Self(other): &Self) -> bool {
        let key = |symbol: &Symbol| {
            let names = (
                &raw const *symbol.name,
                symbol.overlay.map(std::ptr::from_ref),
            );
            (names, symbol.published, symbol.found_by, symbol.optional)
        };
        key(&self.0) == key(other)
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.name.as_ptr().addr().hash(hasher);
    }
}

pub(crate) struct Scope {
    /// A hook may use only what it lists. A stub or a driver, which has no list, may use any symbol.
    hook: Option<Arc<BoundHook>>,
    symbols: Arc<Symbols>,
    extents: RefCell<FxHashMap<(Identity, Wanted), Option<Extent>>>,
    /// With the address of the function that makes each one's signature.
    callees: RefCell<FxHashMap<(Identity, usize), Rc<Callee>>>,
    /// The first declaration of each of the hook's imports.
    imports: FxHashMap<Target, Rc<Callee>>,
}

impl Scope {
    pub fn new(symbols: Arc<Symbols>, hook: Option<Arc<BoundHook>>) -> Rc<Self> {
        let mut imports = FxHashMap::default();
        for (symbol, extent, signature) in hook.iter().flat_map(|hook| hook.imports()) {
            let callee = Callee::new(symbol, extent, signature.clone());
            imports.entry(callee.target).or_insert(callee);
        }
        Rc::new(Self {
            hook,
            symbols,
            extents: RefCell::default(),
            callees: RefCell::default(),
            imports,
        })
    }

    /// Runs the hook whose scope this is.
    #[inline(always)]
    pub fn run_hook(&self, guest: &Guest, arguments: &[u64]) -> u64 {
        let bound = self.hook.as_ref().expect("only a hook is checked");
        (bound.hook.body)(guest, arguments)
    }

    #[inline]
    pub fn extent(&self, symbol: &Symbol, wanted: Wanted) -> Option<Extent> {
        let known = self
            .extents
            .borrow()
            .get(&(Identity(*symbol), wanted))
            .copied();
        known.unwrap_or_else(|| self.search(symbol, wanted))
    }

    #[cold]
    fn search(&self, symbol: &Symbol, wanted: Wanted) -> Option<Extent> {
        let extent = match &self.hook {
            Some(hook) => hook.extent_of(symbol),
            None => {
                let data =
                    (wanted == Wanted::Anything).then(|| find_data(&self.symbols, symbol).ok());
                (data.flatten()).or_else(|| find_function(&self.symbols, symbol).ok())
            }
        };
        (self.extents.borrow_mut()).insert((Identity(*symbol), wanted), extent);
        extent
    }

    #[inline]
    pub fn callee(&self, symbol: &Symbol, signature: fn() -> Signature) -> Option<Rc<Callee>> {
        let known = (self
            .callees
            .borrow()
            .get(&(Identity(*symbol), signature as usize)))
        .cloned();
        known.or_else(|| self.add_callee(symbol, signature))
    }

    #[cold]
    fn add_callee(&self, symbol: &Symbol, signature: fn() -> Signature) -> Option<Rc<Callee>> {
        let callee = Callee::new(*symbol, self.extent(symbol, Wanted::Function)?, signature());
        (self.callees.borrow_mut()).insert((Identity(*symbol), signature as usize), callee.clone());
        Some(callee)
    }

    #[inline(always)]
    pub fn import(&self, target: Target) -> Option<&Rc<Callee>> {
        self.imports.get(&target)
    }

    /// The address of each function that the hook imports.
    pub fn imported_functions(&self) -> impl Iterator<Item = u32> {
        self.imports.keys().filter_map(|target| match *target {
            Target::Function(address) => Some(address),
            _ => None,
        })
    }
}
