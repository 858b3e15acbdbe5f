//! Declarations from the headers of OTF2 3.0. Handles are opaque, and references are plain numbers.

use std::ffi::{c_char, c_int, c_void};

pub(crate) type Handle = *mut c_void;

pub(crate) const SUCCESS: c_int = 0;
pub(crate) const UNDEFINED: u32 = u32::MAX;
pub(crate) const COLLECTIVE_ROOT_SELF: u32 = UNDEFINED - 1;
pub(crate) const COLLECTIVE_ROOT_THIS_GROUP: u32 = UNDEFINED - 2;
pub(crate) const FILEMODE_WRITE: u8 = 0;
pub(crate) const SUBSTRATE_POSIX: u8 = 1;
pub(crate) const COMPRESSION_NONE: u8 = 1;
pub(crate) const FLUSH: u8 = 1;
pub(crate) const CHUNK_SIZE_MIN: u64 = 256 << 10;
pub(crate) const CHUNK_SIZE_DEFINITIONS_DEFAULT: u64 = 4 << 20;
pub(crate) const LOCATION_GROUP_TYPE_PROCESS: u8 = 1;
pub(crate) const LOCATION_GROUP_TYPE_ACCELERATOR: u8 = 2;
pub(crate) const LOCATION_TYPE_CPU_THREAD: u8 = 1;
pub(crate) const LOCATION_TYPE_ACCELERATOR_STREAM: u8 = 2;
pub(crate) const REGION_ROLE_FUNCTION: u8 = 1;
pub(crate) const REGION_ROLE_BARRIER: u8 = 15;
pub(crate) const REGION_ROLE_COLL_ONE2ALL: u8 = 23;
pub(crate) const REGION_ROLE_COLL_ALL2ONE: u8 = 24;
pub(crate) const REGION_ROLE_COLL_ALL2ALL: u8 = 25;
pub(crate) const REGION_ROLE_COLL_OTHER: u8 = 26;
pub(crate) const REGION_ROLE_FILE_IO: u8 = 27;
pub(crate) const REGION_ROLE_POINT2POINT: u8 = 28;
pub(crate) const REGION_ROLE_RMA: u8 = 29;
pub(crate) const PARADIGM_USER: u8 = 1;
pub(crate) const PARADIGM_MPI: u8 = 4;
pub(crate) const PARADIGM_CUDA: u8 = 5;
pub(crate) const GROUP_TYPE_COMM_LOCATIONS: u8 = 4;
pub(crate) const GROUP_TYPE_COMM_GROUP: u8 = 5;
pub(crate) const PARAMETER_TYPE_STRING: u8 = 0;
pub(crate) const PARAMETER_TYPE_UINT64: u8 = 2;
pub(crate) const NO_FLAGS: u32 = 0;

#[repr(C)]
pub(crate) struct FlushCallbacks {
    pub(crate) pre_flush: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    pub(crate) post_flush: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

unsafe extern "C" {
    #[link_name = "OTF2_Error_GetDescription"]
    pub(crate) fn error_description(code: c_int) -> *const c_char;

    #[link_name = "OTF2_Archive_Open"]
    pub(crate) fn open(
        path: *const c_char,
        name: *const c_char,
        mode: u8,
        event_chunk: u64,
        definition_chunk: u64,
        substrate: u8,
        compression: u8,
    ) -> Handle;
    #[link_name = "OTF2_Archive_Close"]
    pub(crate) fn close(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_SetCreator"]
    pub(crate) fn set_creator(archive: Handle, creator: *const c_char) -> c_int;
    #[link_name = "OTF2_Archive_SetFlushCallbacks"]
    pub(crate) fn set_flush_callbacks(
        archive: Handle,
        callbacks: *const FlushCallbacks,
        data: Handle,
    ) -> c_int;
    #[link_name = "OTF2_Archive_SetSerialCollectiveCallbacks"]
    pub(crate) fn set_serial_collective_callbacks(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_OpenEvtFiles"]
    pub(crate) fn open_evt_files(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_CloseEvtFiles"]
    pub(crate) fn close_evt_files(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_OpenDefFiles"]
    pub(crate) fn open_def_files(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_CloseDefFiles"]
    pub(crate) fn close_def_files(archive: Handle) -> c_int;
    #[link_name = "OTF2_Archive_GetEvtWriter"]
    pub(crate) fn get_evt_writer(archive: Handle, location: u64) -> Handle;
    #[link_name = "OTF2_Archive_CloseEvtWriter"]
    pub(crate) fn close_evt_writer(archive: Handle, writer: Handle) -> c_int;
    #[link_name = "OTF2_Archive_GetDefWriter"]
    pub(crate) fn get_def_writer(archive: Handle, location: u64) -> Handle;
    #[link_name = "OTF2_Archive_CloseDefWriter"]
    pub(crate) fn close_def_writer(archive: Handle, writer: Handle) -> c_int;
    #[link_name = "OTF2_Archive_GetGlobalDefWriter"]
    pub(crate) fn get_global_def_writer(archive: Handle) -> Handle;

    #[link_name = "OTF2_EvtWriter_Enter"]
    pub(crate) fn write_enter(writer: Handle, attributes: Handle, time: u64, region: u32) -> c_int;
    #[link_name = "OTF2_EvtWriter_Leave"]
    pub(crate) fn write_leave(writer: Handle, attributes: Handle, time: u64, region: u32) -> c_int;
    #[link_name = "OTF2_EvtWriter_MpiSend"]
    pub(crate) fn write_mpi_send(
        writer: Handle,
        attributes: Handle,
        time: u64,
        receiver: u32,
        comm: u32,
        tag: u32,
        length: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_MpiRecv"]
    pub(crate) fn write_mpi_recv(
        writer: Handle,
        attributes: Handle,
        time: u64,
        sender: u32,
        comm: u32,
        tag: u32,
        length: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_MpiCollectiveBegin"]
    pub(crate) fn write_collective_begin(writer: Handle, attributes: Handle, time: u64) -> c_int;
    #[link_name = "OTF2_EvtWriter_MpiCollectiveEnd"]
    pub(crate) fn write_collective_end(
        writer: Handle,
        attributes: Handle,
        time: u64,
        operation: u8,
        comm: u32,
        root: u32,
        sent: u64,
        received: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_NonBlockingCollectiveRequest"]
    pub(crate) fn write_collective_request(
        writer: Handle,
        attributes: Handle,
        time: u64,
        request: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_NonBlockingCollectiveComplete"]
    pub(crate) fn write_collective_complete(
        writer: Handle,
        attributes: Handle,
        time: u64,
        operation: u8,
        comm: u32,
        root: u32,
        sent: u64,
        received: u64,
        request: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_RmaPut"]
    pub(crate) fn write_rma_put(
        writer: Handle,
        attributes: Handle,
        time: u64,
        window: u32,
        remote: u32,
        bytes: u64,
        matching: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_RmaGet"]
    pub(crate) fn write_rma_get(
        writer: Handle,
        attributes: Handle,
        time: u64,
        window: u32,
        remote: u32,
        bytes: u64,
        matching: u64,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_ParameterString"]
    pub(crate) fn write_parameter_string(
        writer: Handle,
        attributes: Handle,
        time: u64,
        parameter: u32,
        string: u32,
    ) -> c_int;
    #[link_name = "OTF2_EvtWriter_ParameterUnsignedInt"]
    pub(crate) fn write_parameter_unsigned_int(
        writer: Handle,
        attributes: Handle,
        time: u64,
        parameter: u32,
        value: u64,
    ) -> c_int;

    #[link_name = "OTF2_GlobalDefWriter_WriteClockProperties"]
    pub(crate) fn define_clock_properties(
        writer: Handle,
        resolution: u64,
        offset: u64,
        length: u64,
        realtime: u64,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteString"]
    pub(crate) fn define_string(writer: Handle, id: u32, text: *const c_char) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteSystemTreeNode"]
    pub(crate) fn define_system_tree_node(
        writer: Handle,
        id: u32,
        name: u32,
        class: u32,
        parent: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteLocationGroup"]
    pub(crate) fn define_location_group(
        writer: Handle,
        id: u32,
        name: u32,
        kind: u8,
        node: u32,
        creator: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteLocation"]
    pub(crate) fn define_location(
        writer: Handle,
        id: u64,
        name: u32,
        kind: u8,
        events: u64,
        group: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteRegion"]
    pub(crate) fn define_region(
        writer: Handle,
        id: u32,
        name: u32,
        canonical_name: u32,
        description: u32,
        role: u8,
        paradigm: u8,
        flags: u32,
        file: u32,
        first_line: u32,
        last_line: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteGroup"]
    pub(crate) fn define_group(
        writer: Handle,
        id: u32,
        name: u32,
        kind: u8,
        paradigm: u8,
        flags: u32,
        count: u32,
        members: *const u64,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteComm"]
    pub(crate) fn define_comm(
        writer: Handle,
        id: u32,
        name: u32,
        group: u32,
        parent: u32,
        flags: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteInterComm"]
    pub(crate) fn define_inter_comm(
        writer: Handle,
        id: u32,
        name: u32,
        group: u32,
        other_group: u32,
        common: u32,
        flags: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteRmaWin"]
    pub(crate) fn define_rma_win(
        writer: Handle,
        id: u32,
        name: u32,
        comm: u32,
        flags: u32,
    ) -> c_int;
    #[link_name = "OTF2_GlobalDefWriter_WriteParameter"]
    pub(crate) fn define_parameter(writer: Handle, id: u32, name: u32, kind: u8) -> c_int;
}
