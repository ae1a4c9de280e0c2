//! Writes the Rust SDK's bindings from the description, and checks the committed ones against them.
//!
//! They are committed so that `rove-guest` needs no dependency and no build script in a user's project.

use rove_abi::{Declaration, Item, Type, mpi, sdk};

const PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../guest-sdk/rust/src/abi.rs"
);

/// The imports, structs and constants of `mpi.h` that the SDK uses.
const USED: &str = "cores current_cores progress checkpoint defer_checkpoints enter_loop leave_loop
    LoopSite Status MPI_REQUEST_NULL MPI_COMM_WORLD MPI_COMM_SELF MPI_ERRORS_RETURN
    MPI_BYTE MPI_FLOAT MPI_DOUBLE MPI_INT8_T MPI_UINT8_T
    MPI_MAX MPI_MIN MPI_SUM MPI_PROD MPI_BAND MPI_BOR MPI_BXOR
    MPI_ANY_SOURCE MPI_ANY_TAG MPI_UNDEFINED MPI_THREAD_MULTIPLE MPI_MAX_ERROR_STRING
    MPI_ADAPT_STATUS_JOINING MPI_SUCCESS MPI_ERR_COUNT MPI_ERR_TAG MPI_ERR_RANK MPI_ERR_ROOT
    MPI_ERR_ARG MPI_ERR_TRUNCATE";

fn is_used(name: &str) -> bool {
    USED.split_whitespace().any(|used| used == name)
}

fn spell(ty: Type) -> String {
    let sign = |is_signed| if is_signed { 'i' } else { 'u' };
    match ty {
        Type::Void => "()".into(),
        Type::Never => "!".into(),
        Type::Integer { bytes, is_signed } => format!("{}{}", sign(is_signed), 8 * bytes),
        Type::Long { is_signed } => format!("{}size", sign(is_signed)),
        Type::Pointer(target) => format!("*const {}", spell(*target)),
        Type::Struct { name, .. } => name.into(),
    }
}

fn declare(declaration: &Declaration) -> String {
    format!("{}: {}", declaration.name, spell(declaration.ty))
}

fn bindings() -> String {
    let (mut constants, mut structs, mut imports) = (String::new(), String::new(), String::new());
    for item in sdk::DESCRIPTION.iter().chain(mpi::DESCRIPTION) {
        match *item {
            Item::Constants(_, list) => {
                for constant in list.iter().filter(|it| is_used(it.public)) {
                    let (name, value) = (&constant.public["MPI_".len()..], constant.value);
                    constants += &match value {
                        ..0x1_0000 => format!("pub const {name}: i32 = {value};\n"),
                        _ => format!("pub const {name}: i32 = {value:#x};\n"),
                    };
                }
            }
            Item::Struct(Type::Struct { name, fields, .. }) if is_used(name) => {
                let fields = fields
                    .iter()
                    .map(|it| format!("    pub {},\n", declare(it)));
                let fields: String = fields.collect();
                structs += &format!(
                    "\n#[derive(Default)]\n#[repr(C)]\npub struct {name} {{\n{fields}}}\n"
                );
            }
            Item::Struct(_) => {}
            Item::Imports(list) => {
                for import in list.iter().filter(|it| is_used(it.name)) {
                    let params: Vec<String> = import.params.iter().map(declare).collect();
                    let result = format!(" -> {}", spell(import.result)).replace(" -> ()", "");
                    imports += &format!(
                        "    pub safe fn {}({}){result};\n",
                        import.name,
                        params.join(", ")
                    );
                }
            }
        }
    }
    format!(
        "//! What Rove provides. `runner/abi/tests/rust_sdk.rs` writes this file from the description.\n\n\
         {constants}{structs}\n\
         // SAFETY: these write to no memory of the guest, and the host checks what they read.\n\
         #[cfg(target_os = \"wasi\")]\n#[link(wasm_import_module = {:?})]\n\
         unsafe extern \"C\" {{\n{imports}}}\n",
        rove_abi::ROVE
    )
}

#[test]
fn the_committed_bindings_are_those_of_the_description() {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(PATH, bindings()).unwrap();
    }
    let committed = std::fs::read_to_string(PATH).unwrap();
    assert!(
        committed == bindings(),
        "{PATH} is out of date: run this test with UPDATE=1"
    );
}
