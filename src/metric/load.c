#include "metric/load.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "metric/dialect/native.h"

static void load_file(struct catalog *catalog, const char *path, string_list *mistakes)
{
    struct error error;
    char *text = file_read_text(path, CATALOG_MAX_FILE_SIZE, &error);

    if (text)
        native_read(catalog, path, text, mistakes);
    else
        list_add_once(mistakes, "%s", error.text);
    free(text);
}

static void load_folder(struct catalog *catalog, const char *folder, string_list *mistakes)
{
    string_list names = {0};
    int failure = folder_list(folder, &names);
    bool found = false;

    vector_each (name, &names) {
        if (text_ends_with(*name, ".metrics")) {
            char *path = mem_printf("%s/%s", folder, *name);

            load_file(catalog, path, mistakes);
            free(path);
            found = true;
        }
    }
    if (failure)
        list_add_once(mistakes, "cannot read %s: %s", folder, strerror(-failure));
    else if (!found)
        list_add_once(mistakes, "%s holds no *.metrics file; name the file itself", folder);
    list_free(&names);
}

void catalog_load(struct catalog *catalog, const char *path, string_list *mistakes)
{
    if (file_is_folder(path))
        load_folder(catalog, path, mistakes);
    else
        load_file(catalog, path, mistakes);
}

void catalog_load_built_in(struct catalog *catalog, const char *folder, string_list *mistakes)
{
    catalog->loading_built_in = true;
    load_folder(catalog, folder, mistakes);
    catalog->loading_built_in = false;
}
