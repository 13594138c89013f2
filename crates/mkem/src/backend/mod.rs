//! The heavy arithmetic: on AWS-LC with the `aws-lc` feature, and otherwise on its portable twin,
//! which defines the result.

#[cfg(feature = "aws-lc")]
mod aws_lc;
pub(crate) mod portable;

#[cfg(feature = "aws-lc")]
pub(crate) use aws_lc::{multiply, multiply_base, rsa_encrypt};
#[cfg(not(feature = "aws-lc"))]
pub(crate) use portable::{multiply, multiply_base, rsa_encrypt};
