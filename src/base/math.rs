//! Functions that give the same bits on every platform.
//!
//! `f32::sin` and its kin come from the platform, and may differ in the last bit. With a server that costs a
//! correction, and among peers it is a desync. Use these in gameplay code. Arithmetic, `sqrt`, `abs`, `floor` and
//! `round` are exact everywhere already.
//!
//! Angles are in radians. A result that is not a number may differ in its bits, so keep those out of the state.
//!
//! ```
//! use precast::math;
//!
//! let (sin, cos) = math::sin_cos(0.5);
//! assert_eq!(math::atan2(sin, cos), 0.5);
//! ```

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $inner:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($argument: f32),*) -> f32 {
            libm::$inner($($argument),*)
        }
    )*};
}

functions! {
    /// The sine.
    sin(angle) = sinf;
    /// The cosine.
    cos(angle) = cosf;
    /// The tangent.
    tan(angle) = tanf;
    /// The angle with this sine, from −π/2 to π/2.
    asin(sine) = asinf;
    /// The angle with this cosine, from 0 to π.
    acos(cosine) = acosf;
    /// The angle with this tangent, from −π/2 to π/2.
    atan(tangent) = atanf;
    /// The angle from the x axis to the point, from −π to π.
    atan2(y, x) = atan2f;
    /// The hyperbolic tangent.
    tanh(x) = tanhf;
    /// The length of the vector.
    hypot(x, y) = hypotf;
    /// The cube root.
    cbrt(x) = cbrtf;
    /// `base` to the power of `exponent`.
    powf(base, exponent) = powf;
    /// e to the power of `x`.
    exp(x) = expf;
    /// 2 to the power of `x`.
    exp2(x) = exp2f;
    /// The natural logarithm.
    ln(x) = logf;
    /// The logarithm to base 2.
    log2(x) = log2f;
    /// The logarithm to base 10.
    log10(x) = log10f;
}

/// The sine and the cosine.
#[inline]
pub fn sin_cos(angle: f32) -> (f32, f32) {
    libm::sincosf(angle)
}
