/* Views, and the two pointers into them. The host walks a filetype from any byte on, so none is ever expanded. */
#include "file.h"
#include "limits.h"

void release_view(struct view *view) {
    release_type(view->etype);
    release_type(view->filetype);
    release_type(view->tile);
}

static int check_committed(MPI_Datatype type) {
    struct measures measures;
    NEED(find_type(type), TYPE);
    TRY(host(measure_type)(type, 0, &measures));
    return measures.is_committed ? MPI_SUCCESS : MPI_ERR_TYPE;
}

/* The caller releases the view, also if this fails. */
int make_view(struct view *view, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
              const char *representation) {
    NEED(displacement >= 0 && representation, ARG);
    TRY(check_committed(etype) ?: check_committed(filetype));
    *view = (struct view){find_representation(representation), displacement, etype, filetype};
    retain_type(etype);
    retain_type(filetype);
    if (!view->form)
        return refuse(MPI_ERR_UNSUPPORTED_DATAREP, "use the representation", representation,
                      "it is not native, internal or external32, and MPI_Register_datarep has not been given it");
    TRY(stored_size(view->form, etype, &view->etype_size) ?: stored_type(view->form, filetype, &view->tile));
    TRY(host(measure_type)(view->tile, 0, &view->measures));
    const struct measures *tile = &view->measures;
    NEED(view->etype_size > 0 && tile->size % view->etype_size == 0, TYPE);
    NEED(tile->size == 0 || (tile->extent >= 0 && tile->true_lb >= -displacement), TYPE);
    return MPI_SUCCESS;
}

int check_range(const struct view *view, MPI_Offset position, MPI_Count bytes) {
    const struct measures *tile = &view->measures;
    MPI_Offset end;
    NEED(position >= 0 && !__builtin_add_overflow(position, bytes, &end), ARG);
    if (bytes == 0)
        return MPI_SUCCESS;
    NEED(tile->size > 0, TYPE);
    NEED(!__builtin_mul_overflow((end - 1) / tile->size, tile->extent, &end), ARG);
    NEED(!__builtin_add_overflow(end, view->displacement, &end), ARG);
    NEED(!__builtin_add_overflow(end, tile->true_lb + tile->true_extent, &end), ARG);
    return MPI_SUCCESS;
}

int offset_at(const struct view *view, MPI_Offset position, MPI_Offset *offset) {
    struct run run = {0};
    if (view->measures.size > 0)
        TRY(check_range(view, position, 1) ?: list_runs(view->tile, position, 1, &run, &(int){1}));
    *offset = view->displacement + run.offset;
    return MPI_SUCCESS;
}

/* Bisects for the first etype that starts at or after the end of the file. */
static int end_position(const struct file *file, MPI_Offset *position) {
    const struct view *view = &file->view;
    MPI_Offset size, offset;
    TRY(size_of_file(file, &size));
    MPI_Offset low = 0, high = view->measures.size / view->etype_size;
    MPI_Offset reach = size - view->displacement - view->measures.true_lb;
    if (view->measures.extent > 0 && reach > 0)
        NEED(!__builtin_mul_overflow(high, reach / view->measures.extent + 1, &high), ARG);
    while (low < high) {
        MPI_Offset middle = low + (high - low) / 2;
        TRY(offset_at(view, middle * view->etype_size, &offset));
        if (offset < size)
            low = middle + 1;
        else
            high = middle;
    }
    *position = low * view->etype_size;
    return MPI_SUCCESS;
}

static int seek(const struct file *file, MPI_Offset *pointer, MPI_Offset etypes, int whence) {
    MPI_Offset position = whence == MPI_SEEK_CUR ? *pointer : 0, bytes;
    NEED(whence == MPI_SEEK_SET || whence == MPI_SEEK_CUR || whence == MPI_SEEK_END, ARG);
    TRY(check_random_access(file));
    if (whence == MPI_SEEK_END)
        TRY(end_position(file, &position));
    NEED(!__builtin_mul_overflow(etypes, file->view.etype_size, &bytes), ARG);
    NEED(!__builtin_add_overflow(position, bytes, &position) && position >= 0, ARG);
    *pointer = position;
    return MPI_SUCCESS;
}

int MPI_File_seek(MPI_File handle, MPI_Offset offset, int whence) {
    WITH_FILE(handle);
    return RAISE(handle, seek(file, &file->own_pointer, offset, whence));
}

/* Between the two agreements, no member uses the shared pointer. */
static int seek_shared(struct file *file, MPI_Offset offset, int whence, const char *call) {
    await_jobs(file);
    TRY(agree(file, MPI_SUCCESS, mix(offset, whence), call));
    return agree(file, leads(file) ? seek(file, &file->shared_pointer, offset, whence) : MPI_SUCCESS, 0, call);
}

int MPI_File_seek_shared(MPI_File handle, MPI_Offset offset, int whence) {
    WITH_FILE(handle);
    return RAISE(handle, seek_shared(file, offset, whence, __func__));
}

int MPI_File_get_position(MPI_File handle, MPI_Offset *offset) {
    WITH_FILE(handle);
    REQUIRE(handle, offset, ARG);
    *offset = file->own_pointer / file->view.etype_size;
    return RAISE(handle, check_random_access(file));
}

int MPI_File_get_position_shared(MPI_File handle, MPI_Offset *offset) {
    WITH_FILE(handle);
    REQUIRE(handle, offset, ARG);
    MPI_Offset position = 0;
    int error = advance_shared(file, 0, &position, __func__);
    *offset = position / file->view.etype_size;
    return RAISE(handle, error);
}

int MPI_File_get_byte_offset(MPI_File handle, MPI_Offset offset, MPI_Offset *result) {
    WITH_FILE(handle);
    MPI_Offset position;
    REQUIRE(handle, result && offset >= 0 && !__builtin_mul_overflow(offset, file->view.etype_size, &position), ARG);
    return RAISE(handle, offset_at(&file->view, position, result));
}

/* What must be the same in the views of all members. */
static uint64_t digest_of(const struct view *view) {
    uint64_t digest = view->etype_size;
    for (const char *letter = view->form->name; *letter; letter++)
        digest = mix(digest, *letter);
    return digest;
}

/* Judges by the first runs. */
static bool is_fine(const struct view *view) {
    struct run runs[LISTED_RUNS];
    int count = LISTED_RUNS;
    if (view->measures.size == 0 || list_runs(view->tile, 0, LISTED_RUNS * COARSE_BYTES, runs, &count))
        return false;
    MPI_Count bytes = 0;
    for (int index = 0; index < count; index++)
        bytes += runs[index].length;
    return bytes < count * COARSE_BYTES;
}

static int find_current_offset(const struct file *file, MPI_Offset *offset, const char *call) {
    MPI_Offset position;
    TRY(barrier(file->comm, call) ?: advance_shared(file, 0, &position, call));
    return offset_at(&file->view, position, offset);
}

static int set_view(struct file *file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                    const char *representation, MPI_Info info, const char *call) {
    await_jobs(file);
    int error = is_info_or_null(info) ? MPI_SUCCESS : MPI_ERR_INFO;
    if (file->mode & MPI_MODE_SEQUENTIAL) {
        error = displacement == MPI_DISPLACEMENT_CURRENT ? error : MPI_ERR_ARG;
        error = find_current_offset(file, &displacement, call) ?: error;
    }
    struct view view = {0};
    error = error ?: make_view(&view, displacement, etype, filetype, representation);
    if ((error = agree(file, error, error ? 0 : digest_of(&view), call))) {
        release_view(&view);
        return error;
    }
    release_view(&file->view);
    file->view = view;
    file->own_pointer = file->shared_pointer = 0;
    /* This also keeps the others from the shared pointer until the leader has reset it. */
    bool is_own_fine = is_fine(&view);
    struct collective any = {ALL_REDUCE, file->comm, .op = MPI_LOR, .send = even(&is_own_fine, 1, MPI_C_BOOL),
                             .receive = even(&file->has_fine_view, 1, MPI_C_BOOL)};
    return run_collective(&any, NULL, call);
}

int MPI_File_set_view(MPI_File handle, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                      const char *representation, MPI_Info info) {
    WITH_FILE(handle);
    return RAISE(handle, set_view(file, displacement, etype, filetype, representation, info, __func__));
}

/* The program frees a derived datatype that it is given. */
static MPI_Datatype hand_out(MPI_Datatype type) {
    struct derived *derived = look_up(&derived_types, type);
    if (derived) {
        retain(&derived->users);
        retain(&derived->handles);
    }
    return type;
}

int MPI_File_get_view(MPI_File handle, MPI_Offset *displacement, MPI_Datatype *etype, MPI_Datatype *filetype,
                      char *representation) {
    WITH_FILE(handle);
    REQUIRE(handle, displacement && etype && filetype && representation, ARG);
    *displacement = file->view.displacement;
    *etype = hand_out(file->view.etype);
    *filetype = hand_out(file->view.filetype);
    strcpy(representation, file->view.form->name);
    return MPI_SUCCESS;
}

static int stored_extent(const struct representation *form, MPI_Datatype type, MPI_Aint *extent) {
    NEED(find_type(type), TYPE);
    NEED(extent, ARG);
    MPI_Datatype stored;
    struct measures measures = {0};
    TRY(stored_type(form, type, &stored));
    int error = host(measure_type)(stored, 0, &measures);
    release_type(stored);
    *extent = measures.extent;
    return error;
}

int MPI_File_get_type_extent(MPI_File handle, MPI_Datatype type, MPI_Aint *extent) {
    WITH_FILE(handle);
    return RAISE(handle, stored_extent(file->view.form, type, extent));
}
