/* Copying all records from one database to the other. Tables are found by looking, so a new one
 * needs nothing here. */
#pragma once

#include "store/store.h"

/* SQLite's, in the directory that store_open() is given. */
#define DATABASE_FILE "berth.db"
