// With -DLIBRARY, an MPI of neither family that mpi-record knows. With -DPROGRAM, a program for it.

#include <stdio.h>
#include <string.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Send(const void* buffer, int count, long type, int to, int tag, long comm);

#ifdef PROGRAM
int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    printf("sent %d\n", MPI_Send("a", 1, 20, 300, 4000, 50000));
    return 4;
}
#endif

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return 0; }
int PMPI_Init(int* argc, char*** argv) { return 0; }

int MPI_Send(const void* buffer, int count, long type, int to, int tag, long comm) {
    return count + type + to + tag + comm;
}

int PMPI_Get_library_version(char* text, int* length) {
    *length = strlen(strcpy(text, "Other MPI 1.0"));
    return 0;
}
#endif
