cmake_minimum_required(VERSION 3.25)
project(gaussian_process LANGUAGES CXX)

find_package(lapilli 0.2 REQUIRED)
add_executable(gaussian_process main.cpp)
target_link_libraries(gaussian_process PRIVATE lapilli::lapilli)
