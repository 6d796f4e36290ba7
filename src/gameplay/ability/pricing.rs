//! A cost that depends on an ability's arguments.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::base::codec::{Data, Payload};
use crate::gameplay::attribute::Magnitude;

type PriceFn = dyn Fn(&Payload) -> Option<Magnitude> + Send + Sync;

#[derive(Clone, Serialize)]
pub(crate) struct Pricing {
    #[serde(skip)]
    price: Arc<PriceFn>,
}

impl Pricing {
    pub(crate) fn new<A: Data>(price: impl Fn(&A) -> Option<Magnitude> + Send + Sync + 'static) -> Self {
        Self { price: Arc::new(move |arguments| price(&arguments.decode().ok()?)) }
    }

    /// There is none for arguments that are not for sale.
    pub(crate) fn of(&self, arguments: &Payload) -> Option<Magnitude> {
        (self.price)(arguments)
    }
}

impl fmt::Debug for Pricing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pricing")
    }
}
