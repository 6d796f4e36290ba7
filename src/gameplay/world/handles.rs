//! A struct of handles that names each one once.

/// Declares a struct of handles together with the function that registers them.
///
/// Each `let` that states its type becomes a public field. One that does not is only a local, so `let _ = ..;` does what
/// gives no handle. Call it with round brackets, and rustfmt formats what is inside.
///
/// ```
/// # use precast::prelude::*;
/// # struct Arena;
/// # impl Game for Arena { type Input = (); type Body = (); type View<'v> = (); }
/// precast::handles!(
///     pub struct Kit;
///
///     pub fn register(rules: &mut RulesBuilder<Arena>) -> Self {
///         let health: AttributeId = rules.attribute("Health", Attribute::new(100.0));
///         let burning = EffectDef::timed(3.0).every(0.5).modify(health, Op::Add, -5.0);
///         let burn: EffectId = rules.effect("Burn", burning);
///     }
/// );
///
/// let mut rules = Rules::builder(TickRate::hz(60));
/// let kit = Kit::register(&mut rules);
/// assert_eq!(rules.name(kit.burn), "Burn");
/// ```
///
/// The struct is `Clone`, `Copy` and `Debug`, as every handle is.
#[macro_export]
macro_rules! handles {
    (
        $(#[$struct_attribute:meta])*
        $struct_visibility:vis struct $name:ident;

        $(#[$function_attribute:meta])*
        $function_visibility:vis fn $function:ident($($parameter:ident: $parameter_type:ty),* $(,)?) -> Self {
            $(let $field:tt $(: $field_type:ty)? = $value:expr;)*
        }
    ) => {
        $(#[$struct_attribute])*
        #[derive(Clone, Copy, Debug)]
        // A handle may be there only for the later ones to use.
        #[allow(dead_code, missing_docs)]
        $struct_visibility struct $name {
            $($(pub $field: $field_type,)?)*
        }

        impl $name {
            $(#[$function_attribute])*
            $function_visibility fn $function($($parameter: $parameter_type),*) -> Self {
                $(let $field $(: $field_type)? = $value;)*
                Self { $($($field: ::core::convert::identity::<$field_type>($field),)?)* }
            }
        }
    };
}
