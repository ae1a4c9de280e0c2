/* The bytes of a program's buffer, in order, and in the file's representation. */
#include "transfer.h"

static const struct representation *form_of(const struct stream *stream) { return stream->transfer->file->view.form; }

void start_stream(struct stream *stream, struct transfer *transfer) {
    struct items items = transfer->items;
    MPI_Count bytes = transfer->bytes ? signature_of(items.type).size * items.count : 0;
    start_cursor(&stream->memory, items.type, (uintptr_t)items.address, 0, bytes);
    stream->transfer = transfer;
    stream->used = stream->filled = stream->elements = 0;
    bool converts = bytes > 0 && form_of(stream)->kind != NATIVE;
    stream->stored = converts ? malloc(least(transfer->bytes, CONVERTED_BYTES)) : NULL;
    stream->native = converts ? malloc(least(bytes, CONVERTED_BYTES)) : NULL;
    stream->error = converts && !(stream->stored && stream->native) ? MPI_ERR_NO_MEM : MPI_SUCCESS;
}

int end_stream(struct stream *stream) {
    free(stream->stored);
    free(stream->native);
    if (stream->error == MPI_ERR_CONVERSION)
        refuse(MPI_ERR_CONVERSION, stream->transfer->writes ? "write" : "read", stream->transfer->file->name,
               form_of(stream)->kind == EXTERNAL ? "a value does not fit its size in external32"
                                                 : "the conversion of its representation has failed");
    return stream->error;
}

char *in_place(struct stream *stream, MPI_Count bytes) {
    const struct run *run = form_of(stream)->kind == NATIVE ? current_run(&stream->memory) : NULL;
    return run && run->length >= bytes ? (char *)(uintptr_t)run->offset : NULL;
}

static inline void copy_native(struct stream *stream, bool packs, char *packed, MPI_Count bytes) {
    struct cursor *memory = &stream->memory;
    stream->transfer->moved += bytes;
    for (const struct run *run; bytes > 0 && (run = current_run(memory));) {
        char *place = (char *)(uintptr_t)run->offset;
        MPI_Count length = least(run->length, bytes);
        if (place != packed)
            copy_piece(packs ? packed : place, packs ? place : packed, length);
        pass_bytes(memory, length);
        packed += length;
        bytes -= length;
    }
    stream->error = memory->error;
}

/* Elements that are converted at once, and their bytes. */
struct portion {
    const struct representation *form;
    MPI_Count room, elements, native, stored;
};

static int add_to_portion(void *state, MPI_Datatype basic, MPI_Count count) {
    struct portion *portion = state;
    MPI_Count native = signature_of(basic).size, stored;
    TRY(stored_size(portion->form, basic, &stored));
    MPI_Count fitting = least((portion->room - portion->stored) / stored, (CONVERTED_BYTES - portion->native) / native);
    MPI_Count taken = least(fitting, count);
    portion->elements += taken;
    portion->native += taken * native;
    portion->stored += taken * stored;
    return taken < count ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

static int convert_portion(struct stream *stream, const struct portion *portion, char *stored) {
    const struct representation *form = portion->form;
    struct items items = stream->transfer->items;
    bool writes = stream->transfer->writes;
    MPI_Datarep_conversion_function *function = writes ? form->write : form->read;
    if (function) {
        stream->transfer->moved += portion->native;
        int error =
            function((void *)items.address, items.type, portion->elements, stored, stream->elements, form->state);
        return error ? MPI_ERR_CONVERSION : MPI_SUCCESS;
    }
    if (form->kind == REGISTERED) {
        NEED(portion->native == portion->stored, CONVERSION);
        copy_native(stream, writes, stored, portion->native);
        return stream->error;
    }
    if (writes)
        copy_native(stream, true, stream->native, portion->native);
    TRY(convert_external(items.type, writes, writes ? stream->native : stored, writes ? stored : stream->native,
                         stream->elements, portion->elements));
    if (!writes)
        copy_native(stream, false, stream->native, portion->native);
    return stream->error;
}

/* Converts whole elements to or from at most `room` bytes at `stored`. Returns how many bytes they have there. */
static MPI_Count convert(struct stream *stream, char *stored, MPI_Count room) {
    struct items items = stream->transfer->items;
    struct portion portion = {form_of(stream), room};
    MPI_Count left = signature_of(items.type).elements * items.count - stream->elements;
    int error = visit_elements(items.type, stream->elements, left, add_to_portion, &portion);
    error = error == MPI_ERR_TRUNCATE ? MPI_SUCCESS : error;
    stream->error = error ?: portion.elements ? convert_portion(stream, &portion, stored) : MPI_SUCCESS;
    stream->elements += portion.elements;
    return portion.stored;
}

void take(struct stream *stream, char *into, MPI_Count bytes) {
    if (form_of(stream)->kind == NATIVE)
        return copy_native(stream, true, into, bytes);
    while (bytes > 0 && !stream->error) {
        if (stream->used == stream->filled) {
            stream->used = 0;
            stream->filled = convert(stream, stream->stored, least(stream->transfer->bytes, CONVERTED_BYTES));
            /* Only an extent function that has changed its answers can leave nothing to convert. */
            stream->error = stream->error ?: stream->filled ? MPI_SUCCESS : MPI_ERR_CONVERSION;
        }
        MPI_Count length = least(stream->filled - stream->used, bytes);
        memcpy(into, stream->stored + stream->used, length);
        stream->used += length;
        into += length;
        bytes -= length;
    }
}

void give(struct stream *stream, const char *from, MPI_Count bytes) {
    if (form_of(stream)->kind == NATIVE)
        return copy_native(stream, false, (char *)from, bytes);
    while (bytes > 0 && !stream->error) {
        MPI_Count length = least(CONVERTED_BYTES - stream->filled, bytes), used = 0, more;
        memcpy(stream->stored + stream->filled, from, length);
        stream->filled += length;
        from += length;
        bytes -= length;
        do
            used += more = convert(stream, stream->stored + used, stream->filled - used);
        while (more && !stream->error);
        /* What is left is the start of an element. */
        memmove(stream->stored, stream->stored + used, stream->filled -= used);
    }
}
